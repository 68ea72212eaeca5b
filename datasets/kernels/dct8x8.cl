// The orthonormal cosine transform of each 8 x 8 block of an image, as two small products in local memory.
kernel __attribute__((reqd_work_group_size(8, 8, 1)))
void dct8x8(global const float *in, global float *out)
{
    local float basis[8][9], pixels[8][8], across[8][8];
    int x = get_local_id(0), y = get_local_id(1);
    int at = get_global_id(1) * get_global_size(0) + get_global_id(0);

    basis[y][x] = y == 0 ? 0.5f * M_SQRT1_2_F : 0.5f * cospi((2 * x + 1) * y / 16.0f);
    pixels[y][x] = in[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int i = 0; i < 8; ++i)
        sum += basis[x][i] * pixels[y][i];
    across[y][x] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (int i = 0; i < 8; ++i)
        sum += basis[y][i] * across[i][x];
    out[at] = sum;
}
