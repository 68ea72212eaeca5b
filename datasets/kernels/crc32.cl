// The CRC-32 of one record to a work-item, by a table that each group builds in local memory.
// The lookups depend on each other and fall on random banks.
kernel void crc32(global const uint *records, global uint *checksums, int words_each, int n)
{
    local uint table[256];
    for (int entry = get_local_id(0); entry < 256; entry += get_local_size(0)) {
        uint rest = entry;
        for (int bit = 0; bit < 8; ++bit)
            rest = (rest >> 1) ^ (rest & 1 ? 0xedb88320 : 0);
        table[entry] = rest;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    int i = get_global_id(0);
    if (i >= n)
        return;
    uint crc = UINT_MAX;
    for (int word = 0; word < words_each; ++word) {
        crc ^= records[i * words_each + word];
        for (int byte = 0; byte < 4; ++byte)
            crc = table[crc & 255] ^ (crc >> 8);
    }
    checksums[i] = ~crc;
}
