// One stage of a bitonic sort in global memory, one pair to a work-item. `run` and `reach` are powers of two,
// and a short reach splits the accesses into pieces smaller than a sector.
kernel void bitonic_step(global uint *keys, int run, int reach)
{
    int pair = get_global_id(0), low = 2 * pair - (pair & (reach - 1));
    uint a = keys[low], b = keys[low + reach];
    bool rising = (low & run) == 0;
    keys[low] = rising ? min(a, b) : max(a, b);
    keys[low + reach] = rising ? max(a, b) : min(a, b);
}
