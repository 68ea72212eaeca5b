// Finds each key's slot, or -1, in a table of 2^bits slots with linear probing, where 0 marks an empty slot.
// A warp waits for its longest run of probes.
kernel void hash_lookup(global const uint *table, global const uint *keys, global int *slots, int bits,
                        int max_probes, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint key = keys[i], home = (key * 0x9e3779b1) >> (32 - bits);
    int found = -1;
    for (int probe = 0; probe < max_probes; ++probe) {
        uint slot = (home + probe) & ((1u << bits) - 1), held = table[slot];
        if (held == 0)
            break;
        if (held == key) {
            found = slot;
            break;
        }
    }
    slots[i] = found;
}
