// C = A * B with a 4 x 4 block of C in each work-item's registers, which cuts the loads for each FMA.
// The sides of C are multiples of 64, and k is a multiple of 16.
#define SIDE 16
#define BLOCK 4

kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1)))
void gemm_blocked(global const float *a, global const float *b, global float4 *c, int n, int k)
{
    local float a_tile[SIDE * BLOCK][SIDE + 1];
    local float4 b_tile[SIDE][SIDE];
    int x = get_local_id(0), y = get_local_id(1);
    int quad = get_global_id(0), top = get_global_id(1) * BLOCK;

    float4 sums[BLOCK] = {0};
    for (int start = 0; start < k; start += SIDE) {
        for (int row = 0; row < BLOCK; ++row)
            a_tile[y * BLOCK + row][x] = a[(top + row) * k + start + x];
        b_tile[y][x] = vload4(quad, b + (start + y) * n);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < SIDE; ++i)
            for (int row = 0; row < BLOCK; ++row)
                sums[row] += a_tile[y * BLOCK + row][i] * b_tile[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int row = 0; row < BLOCK; ++row)
        c[(top + row) * (n / 4) + quad] = sums[row];
}
