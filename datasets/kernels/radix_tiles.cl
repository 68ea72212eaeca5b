// Sorts each tile of keys stably by one hexadecimal digit, as a pass of a radix sort starts.
// Each work-item counts in its own column of local memory, so no atomics are needed.
#define ITEMS 64
#define KEYS_EACH 16
#define DIGITS 16

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void radix_tiles(global const uint *in, global uint *out, int shift)
{
    local int places[DIGITS][ITEMS + 1], totals[DIGITS];
    int id = get_local_id(0), tile = get_group_id(0) * ITEMS * KEYS_EACH;
    global const uint *own = in + tile + id * KEYS_EACH;

    for (int digit = 0; digit < DIGITS; ++digit)
        places[digit][id] = 0;
    for (int i = 0; i < KEYS_EACH; ++i)
        ++places[(own[i] >> shift) % DIGITS][id];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < DIGITS) {
        int total = 0;
        for (int item = 0; item < ITEMS; ++item) {
            int count = places[id][item];
            places[id][item] = total;
            total += count;
        }
        totals[id] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int digit = 0, smaller = 0; digit < DIGITS; smaller += totals[digit++])
        places[digit][id] += smaller;
    for (int i = 0; i < KEYS_EACH; ++i) {
        uint key = own[i];
        out[tile + places[(key >> shift) % DIGITS][id]++] = key;
    }
}
