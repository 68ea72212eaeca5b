// Adds keys to a Bloom filter by double hashing. Its atomics scatter too widely to queue.
uint scramble(uint bits)
{
    bits = (bits ^ (bits >> 16)) * 0x9e3779b1;
    bits = (bits ^ (bits >> 15)) * 0x9e3779b1;
    return bits ^ (bits >> 16);
}

kernel void bloom_insert(global const uint *keys, global uint *filter, uint filter_bits, int hashes, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint hash = scramble(keys[i]), stride = scramble(~hash) | 1;
    for (int done = 0; done < hashes; ++done, hash += stride) {
        uint bit = mul_hi(hash, filter_bits);
        atomic_or(&filter[bit / 32], 1u << (bit % 32));
    }
}
