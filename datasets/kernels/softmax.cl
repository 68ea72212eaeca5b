// The softmax of each row, one row to a group whose size is a power of two. It reads the row three times, so
// the time depends on whether the caches keep it.
float combine_all(float value, bool by_maximum, local float *partial)
{
    int id = get_local_id(0);
    partial[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        if (id < reach) {
            float other = partial[id + reach];
            partial[id] = value = by_maximum ? fmax(value, other) : value + other;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    value = partial[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

kernel void softmax(global const float *in, global float *out, local float *partial, int columns)
{
    int id = get_local_id(0), size = get_local_size(0), first = get_group_id(0) * columns;

    float peak = -INFINITY;
    for (int i = id; i < columns; i += size)
        peak = fmax(peak, in[first + i]);
    peak = combine_all(peak, true, partial);

    float sum = 0;
    for (int i = id; i < columns; i += size)
        sum += exp(in[first + i] - peak);
    float scale = 1 / combine_all(sum, false, partial);

    for (int i = id; i < columns; i += size)
        out[first + i] = scale * exp(in[first + i] - peak);
}
