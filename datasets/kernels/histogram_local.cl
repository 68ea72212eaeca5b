// Counts bytes with local atomics, and then adds each group's counts to the global ones.
#define BINS 256

kernel void histogram_local(global const uchar *bytes, global uint *bins, int n)
{
    local uint counts[BINS];
    int id = get_local_id(0), size = get_local_size(0);

    for (int bin = id; bin < BINS; bin += size)
        counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_inc(&counts[bytes[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = id; bin < BINS; bin += size)
        atomic_add(&bins[bin], counts[bin]);
}
