// The distance from a query to each place in a plane, from which a nearest-neighbour search then selects.
// It does so little that launch overhead rules all but the largest sizes.
kernel void nearest_neighbour(global const float2 *places, global float *distances, float2 query, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float2 offset = places[i] - query;
    distances[i] = sqrt(dot(offset, offset));
}
