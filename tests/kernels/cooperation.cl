// Barriers, local memory, atomics and async copies. Only results that hold in any order are reported.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

KERNEL {
    INPUTS;
    const int lid = get_local_id(0);
    EXACT(get_group_id(0) + 10 * get_num_groups(0) + 100 * get_work_dim());
    EXACT(get_global_size(0) + 1000 * get_local_size(0) + get_global_offset(0));
    EXACT(get_global_id(1) + get_local_id(2) + 10 * get_global_size(2));

    local uint sums[GROUP];
    sums[lid] = c;
    for (int reach = 1; reach < GROUP; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint left = lid >= reach ? sums[lid - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[lid] += left;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EXACT(sums[GROUP - 1 - lid]);

    local int cells[12];
    if (lid < 12) cells[lid] = lid == 5 ? -1 : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(cells, (short)c);
    atomic_sub(cells + 1, lid);
    atomic_min(cells + 2, (int)c);
    atomic_max((local uint*)cells + 3, (uint)c);
    atomic_xor(cells + 4, (int)c);
    atomic_and(cells + 5, ~(1 << lid % 20));
    atomic_or(cells + 6, 1 << lid % 20);
    atomic_dec(cells + 7);
    atomic_add(cells + 9, atomic_inc(cells + 8));
    for (int seen = 0, found; (found = atomic_cmpxchg(cells + 10, seen, seen + lid)) != seen;) seen = found;
    if (c & 1) atomic_inc(cells + 11);
    barrier(CLK_LOCAL_MEM_FENCE);
    EXACT(cells[lid % 12]);

    global int* shared = scratch + 64 * GROUP * get_group_id(0);
    atomic_inc(shared + c % 8);
    atom_add((global ulong*)(shared + 8), c);
    atomic_fetch_max_explicit((global atomic_int*)shared + 10, (int)c, memory_order_relaxed,
                              memory_scope_work_group);
    EXACT(atomic_xchg(shared + 100 + lid, id));
    EXACT(atomic_cmpxchg(shared + 100 + lid, id & ~1, -5));
    SAME(atomic_xchg((global float*)shared + 200 + lid, x));
    barrier(CLK_GLOBAL_MEM_FENCE);
    EXACT(shared[lid % 11]);
    EXACT(shared[100 + (lid + 41) % GROUP]);
    EXACT(shared[200 + (lid + 41) % GROUP]);

    local float tile[150], column[GROUP];
    event_t copies[] = {async_work_group_copy(tile, reals + 7 * get_group_id(0), 150, 0),
                        async_work_group_strided_copy(column, reals + 1, GROUP, 4, 0)};
    wait_group_events(2, copies);
    SAME(tile[149 - lid]);
    SAME(column[GROUP - 1 - lid]);
    event_t back = async_work_group_strided_copy((global float*)shared + 400, column, GROUP, 3, 0);
    wait_group_events(1, &back);
    barrier(CLK_GLOBAL_MEM_FENCE);
    EXACT(shared[400 + lid]);
}
