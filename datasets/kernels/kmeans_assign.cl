// The nearest centroid to each point. The points are stored feature by feature, so their loads coalesce, and
// are read again for every cluster.
kernel void kmeans_assign(global const float *points, global const float *centroids, global int *labels,
                          int features, int clusters, int n)
{
    int point = get_global_id(0);
    if (point >= n)
        return;
    float least = INFINITY;
    int best = 0;
    for (int cluster = 0; cluster < clusters; ++cluster) {
        float squared = 0;
        for (int feature = 0; feature < features; ++feature) {
            float gap = points[feature * n + point] - centroids[cluster * features + feature];
            squared += gap * gap;
        }
        if (squared < least) {
            least = squared;
            best = cluster;
        }
    }
    labels[point] = best;
}
