// The last pass of an inclusive scan: each group walks its chunk a tile at a time, from the sum of the chunks
// before it. Every tile costs a ladder of barriers. `rungs` holds two floats for each work-item.
kernel void scan_chunks(global const float4 *in, global const float *chunk_offsets, global float4 *out,
                        local float *rungs, int quads)
{
    int id = get_local_id(0), size = get_local_size(0), groups = get_num_groups(0);
    int chunk = (quads + groups - 1) / groups;
    int begin = get_group_id(0) * chunk, end = min(begin + chunk, quads);

    float carry = chunk_offsets[get_group_id(0)];
    for (int tile = begin; tile < end; tile += size) {
        int i = tile + id;
        float4 sums = i < end ? in[i] : (float4)0;
        sums.y += sums.x;
        sums.z += sums.y;
        sums.w += sums.z;

        int side = 0; // the start of the half of `rungs` that was written last
        float total = rungs[id] = sums.w;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int reach = 1; reach < size; reach *= 2) {
            if (id >= reach)
                total += rungs[side + id - reach];
            side = size - side;
            rungs[side + id] = total;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (i < end)
            out[i] = sums + carry + (id > 0 ? rungs[side + id - 1] : 0);
        carry += rungs[side + size - 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
