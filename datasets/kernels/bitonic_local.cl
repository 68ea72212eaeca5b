// Sorts each group's keys, two to a work-item, by a bitonic network in local memory: little but barriers and
// local traffic. The group's size is a power of two.
kernel void bitonic_local(global const uint *in, global uint *out, local uint *keys)
{
    int id = get_local_id(0), size = get_local_size(0), first = 2 * size * get_group_id(0);
    keys[id] = in[first + id];
    keys[size + id] = in[first + size + id];

    for (int run = 2; run <= 2 * size; run *= 2) {
        for (int reach = run / 2; reach > 0; reach /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int low = 2 * id - (id & (reach - 1));
            uint a = keys[low], b = keys[low + reach];
            bool rising = (low & run) == 0;
            keys[low] = rising ? min(a, b) : max(a, b);
            keys[low + reach] = rising ? max(a, b) : min(a, b);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + id] = keys[id];
    out[first + size + id] = keys[size + id];
}
