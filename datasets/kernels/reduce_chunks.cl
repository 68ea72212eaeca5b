// Each group sums one contiguous chunk of the input, as the first pass of a scan does. With few groups,
// latency limits it before bandwidth does.
kernel void reduce_chunks(global const float *in, global float *sums, local float *partial, int n)
{
    int id = get_local_id(0), size = get_local_size(0), groups = get_num_groups(0);
    int chunk = (n + groups - 1) / groups;
    int begin = get_group_id(0) * chunk, end = min(begin + chunk, n);

    float sum = 0;
    for (int i = begin + id; i < end; i += size)
        sum += in[i];
    partial[id] = sum;
    // Folding the upper half onto the lower works for a group of any size.
    for (int live = size; live > 1; live = (live + 1) / 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < live / 2)
            partial[id] += partial[id + (live + 1) / 2];
    }
    if (id == 0)
        sums[get_group_id(0)] = partial[0];
}
