// One partial sum for each group, by a grid-stride loop and a tree, so n sets the time and the launch does
// not. The group's size is a power of two.
kernel void reduce_sum(global const float *in, global float *sums, local float *partial, int n)
{
    int id = get_local_id(0);

    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += in[i];
    partial[id] = sum;
    for (int reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < reach)
            partial[id] += partial[id + reach];
    }
    if (id == 0)
        sums[get_group_id(0)] = partial[0];
}
