// Partial dot products, one for each group, accumulated in doubles from floats. The tree's interleaved
// addressing makes local memory's banks conflict. The group's size is a power of two.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void dot_product(global const float *x, global const float *y, global double *sums,
                        local double *partial, int n)
{
    int id = get_local_id(0), size = get_local_size(0);

    double sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += (double)x[i] * y[i];
    partial[id] = sum;
    for (int reach = 1; reach < size; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int at = 2 * reach * id;
        if (at < size)
            partial[at] += partial[at + reach];
    }
    if (id == 0)
        sums[get_group_id(0)] = partial[0];
}
