// The index and distance of the 256-bit descriptor nearest to each query: broadcast loads and bit counts.
kernel void hamming_match(global const uint8 *queries, global const uint8 *descriptors, global int2 *matches,
                          int descriptor_count, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint8 query = queries[i];
    int best = -1, least = INT_MAX;
    for (int candidate = 0; candidate < descriptor_count; ++candidate) {
        uint8 counts = popcount(query ^ descriptors[candidate]);
        uint4 folded = counts.lo + counts.hi;
        int differing = folded.x + folded.y + folded.z + folded.w;
        if (differing < least) {
            least = differing;
            best = candidate;
        }
    }
    matches[i] = (int2)(best, least);
}
