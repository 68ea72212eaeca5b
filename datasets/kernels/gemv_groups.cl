// y = A * x, one row to a group, in coalesced loads of four floats.
// The row's length is a multiple of 4, and the group's size a power of two.
kernel void gemv_groups(global const float *a, global const float *x, global float *y, local float *partial,
                        int columns)
{
    int id = get_local_id(0), size = get_local_size(0), row = get_group_id(0);

    float sum = 0;
    for (int quad = id; quad < columns / 4; quad += size)
        sum += dot(vload4(quad, a + row * columns), vload4(quad, x));
    partial[id] = sum;
    for (int reach = size / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < reach)
            partial[id] += partial[id + reach];
    }
    if (id == 0)
        y[row] = partial[0];
}
