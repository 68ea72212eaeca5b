// Counts keys with one global atomic each. The fewer the bins, the longer the queue at each.
kernel void histogram_global(global const int *keys, global uint *bins, int n)
{
    int i = get_global_id(0);
    if (i < n)
        atomic_inc(&bins[keys[i]]);
}
