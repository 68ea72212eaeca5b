// An iteration of PageRank that pulls along incoming edges, with two random gathers and a division for each.
kernel void pagerank(global const int *edge_starts, global const int *sources, global const int *out_degrees,
                     global const float *ranks, global float *new_ranks, float damping, int vertices)
{
    int vertex = get_global_id(0);
    if (vertex >= vertices)
        return;
    float inflow = 0;
    for (int edge = edge_starts[vertex]; edge < edge_starts[vertex + 1]; ++edge) {
        int source = sources[edge];
        inflow += ranks[source] / out_degrees[source];
    }
    new_ranks[vertex] = (1 - damping) / vertices + damping * inflow;
}
