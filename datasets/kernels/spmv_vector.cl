// y = A * x for a matrix in compressed sparse rows, one row to a team of work-items, so its loads coalesce
// but short rows leave lanes idle. TEAM is a power of two that divides the group's size.
#ifndef TEAM
#define TEAM 32
#endif

kernel void spmv_vector(global const int *row_starts, global const int *columns, global const float *values,
                        global const float *x, global float *y, local float *partial, int rows)
{
    int id = get_local_id(0), lane = id % TEAM, row = get_global_id(0) / TEAM;

    float sum = 0;
    if (row < rows)
        for (int i = row_starts[row] + lane; i < row_starts[row + 1]; i += TEAM)
            sum += values[i] * x[columns[i]];
    partial[id] = sum;
    for (int reach = TEAM / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < reach)
            partial[id] += partial[id + reach];
    }
    if (lane == 0 && row < rows)
        y[row] = partial[id];
}
