// Where random walks end in a graph whose vertices all have `degree` edges. Each load's address comes from
// the load before it, so a small launch shows the latency of whichever level holds the graph.
kernel void random_walk(global const uint *targets, global uint *ends, uint vertices, uint degree, int steps)
{
    uint walker = get_global_id(0), vertex = walker % vertices, state = walker * 0x9e3779b9u;
    for (int i = 0; i < steps; ++i) {
        state = state * 1664525u + 1013904223u;
        vertex = targets[vertex * degree + mul_hi(state, degree)];
    }
    ends[walker] = vertex;
}
