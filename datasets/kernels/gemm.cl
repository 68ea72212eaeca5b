// C = A * B for square matrices whose side is a multiple of TS, through tiles in local memory.
#ifndef TS
#define TS 16
#endif

kernel __attribute__((reqd_work_group_size(TS, TS, 1)))
void gemm(global const float *a, global const float *b, global float *c, int n)
{
    local float a_tile[TS][TS], b_tile[TS][TS];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);

    float sum = 0;
    for (int start = 0; start < n; start += TS) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TS; ++k)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
