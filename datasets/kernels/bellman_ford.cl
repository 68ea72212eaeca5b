// A round of shortest-path relaxation, one edge to a work-item, with atomic minima scattered over the
// vertices. `improved` starts as a copy of `distances`, in which UINT_MAX means unreached.
kernel void bellman_ford(global const int *sources, global const int *targets, global const uint *weights,
                         global const uint *distances, global uint *improved, int edges)
{
    int edge = get_global_id(0);
    if (edge >= edges)
        return;
    int target = targets[edge];
    uint through = add_sat(distances[sources[edge]], weights[edge]);
    if (through < distances[target])
        atomic_min(&improved[target], through);
}
