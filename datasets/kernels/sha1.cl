// The SHA-1 digest of many 32-byte messages, given as big-endian words: eighty rounds of integer work over a
// private schedule that unrolling keeps in registers.
kernel void sha1(global const uint *messages, global uint *digests, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint words[16] = {0};
    vstore8(vload8(i, messages), 0, words);
    words[8] = 0x80000000; // the padding
    words[15] = 256;       // the length in bits

    const uint initial[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    uint a = initial[0], b = initial[1], c = initial[2], d = initial[3], e = initial[4];
#pragma unroll
    for (int t = 0; t < 80; ++t) {
        if (t >= 16) {
            uint earlier = words[(t - 3) & 15] ^ words[(t - 8) & 15] ^ words[(t - 14) & 15] ^ words[t & 15];
            words[t & 15] = rotate(earlier, 1u);
        }
        uint mixed = t < 20 ? bitselect(d, c, b) + 0x5a827999
                   : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                   : t < 60 ? bitselect(b, c, b ^ d) + 0x8f1bbcdc
                            : (b ^ c ^ d) + 0xca62c1d6;
        uint next = rotate(a, 5u) + mixed + e + words[t & 15];
        e = d, d = c, c = rotate(b, 30u), b = a, a = next;
    }
    const uint last[5] = {a, b, c, d, e};
    for (int word = 0; word < 5; ++word)
        digests[word * n + i] = initial[word] + last[word];
}
