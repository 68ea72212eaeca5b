// Packs each group's values above a threshold, in order, at the start of its part of the output.
// A scan of the flags gives the addresses of the stores.
kernel void compact(global const float *in, global float *out, global int *counts, local int *ranks,
                    float threshold)
{
    int id = get_local_id(0), size = get_local_size(0), group = get_group_id(0);
    float value = in[get_global_id(0)];
    bool kept = value > threshold;

    int rank = kept;
    for (int reach = 1; reach < size; reach *= 2) {
        ranks[id] = rank;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id >= reach)
            rank += ranks[id - reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (kept)
        out[group * size + rank - 1] = value;
    if (id == size - 1)
        counts[group] = rank;
}
