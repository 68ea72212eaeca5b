// A level of breadth-first search from the other side: each unseen vertex, whose depth is negative, looks for
// a neighbour at `level`. It stops at the first, so the data sets each loop's length.
kernel void bfs_bottom_up(global const int *first_edges, global const int *edge_counts,
                          global const int *sources, global const int *depths, global int *new_depths,
                          int level, int vertices)
{
    int vertex = get_global_id(0);
    if (vertex >= vertices)
        return;
    int depth = depths[vertex];
    if (depth < 0) {
        int first = first_edges[vertex], end = first + edge_counts[vertex];
        for (int edge = first; edge < end; ++edge) {
            if (depths[sources[edge]] == level) {
                depth = level + 1;
                break;
            }
        }
    }
    new_depths[vertex] = depth;
}
