// Lets every shortest path pass through one more vertex. One load is a broadcast, and one a shared row.
kernel void floyd_warshall(global const float *in, global float *out, int via, int n)
{
    int to = get_global_id(0), from = get_global_id(1);
    if (from < n && to < n)
        out[from * n + to] = fmin(in[from * n + to], in[from * n + via] + in[via * n + to]);
}
