// An exclusive scan of each group's elements, two to a work-item, by sweeping up and down a tree.
// It adds little, but its strides double and so do its bank conflicts. The group's size is a power of two.
kernel void scan_tree(global const uint *in, global uint *out, global uint *totals, local uint *tree)
{
    int id = get_local_id(0), leaves = 2 * get_local_size(0);
    vstore2(vload2(get_global_id(0), in), id, tree);

    for (int reach = 1; reach < leaves; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = 2 * reach * (id + 1) - 1;
        if (right < leaves)
            tree[right] += tree[right - reach];
    }
    if (id == 0) {
        totals[get_group_id(0)] = tree[leaves - 1];
        tree[leaves - 1] = 0;
    }
    for (int reach = leaves / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = 2 * reach * (id + 1) - 1;
        if (right < leaves) {
            uint left_sum = tree[right - reach];
            tree[right - reach] = tree[right];
            tree[right] += left_sum;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore2(vload2(id, tree), get_global_id(0), out);
}
