// The 64-bit FNV-1a hash of strings in slots of one size: uneven loops, byte loads and wide multiplies.
kernel void hash_strings(global const uchar *text, global const int *lengths, global ulong *hashes,
                         int slot_bytes, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    ulong hash = 0xcbf29ce484222325;
    for (int at = 0; at < lengths[i]; ++at)
        hash = (hash ^ text[i * slot_bytes + at]) * 0x100000001b3;
    hashes[i] = hash;
}
