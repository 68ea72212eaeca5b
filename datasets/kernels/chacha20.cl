// Encrypts one 64-byte block to a work-item with ChaCha20: adds, rotations and XORs on sixteen registers.
// Four quarter-rounds run side by side, one in each lane of the vectors.
void quarter_rounds(uint4 *a, uint4 *b, uint4 *c, uint4 *d)
{
    *a += *b;
    *d = rotate(*d ^ *a, (uint4)16);
    *c += *d;
    *b = rotate(*b ^ *c, (uint4)12);
    *a += *b;
    *d = rotate(*d ^ *a, (uint4)8);
    *c += *d;
    *b = rotate(*b ^ *c, (uint4)7);
}

// `start` is the first block's counter and then the nonce.
kernel void chacha20(global const uint *plain, global uint *cipher, uint8 key, uint4 start, int blocks)
{
    int block = get_global_id(0);
    if (block >= blocks)
        return;
    uint16 first = (uint16)(0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, key, start.x + block, start.yzw);
    uint4 a = first.s0123, b = first.s4567, c = first.s89ab, d = first.scdef;
    for (int pair = 0; pair < 10; ++pair) {
        quarter_rounds(&a, &b, &c, &d);
        b = b.yzwx, c = c.zwxy, d = d.wxyz; // diagonals into columns
        quarter_rounds(&a, &b, &c, &d);
        b = b.wxyz, c = c.zwxy, d = d.yzwx;
    }
    vstore16(vload16(block, plain) ^ (first + (uint16)(a, b, c, d)), block, cipher);
}
