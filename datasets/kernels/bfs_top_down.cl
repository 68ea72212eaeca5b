// A level of breadth-first search: each vertex at `level` flags its unseen neighbours, whose depth is
// negative. Few lanes of a warp are on the frontier, and those gather and scatter at random.
kernel void bfs_top_down(global const int *first_edges, global const int *edge_counts,
                         global const int *targets, global const int *depths, global uchar *reached,
                         int level, int vertices)
{
    int vertex = get_global_id(0);
    if (vertex >= vertices || depths[vertex] != level)
        return;
    int first = first_edges[vertex], end = first + edge_counts[vertex];
    for (int edge = first; edge < end; ++edge) {
        int neighbour = targets[edge];
        if (depths[neighbour] < 0)
            reached[neighbour] = 1; // several may store here, but the same value, and none reads it
    }
}
