// The first place in a sorted array that is not below each query. Its dependent loads hit the caches at
// first, and scatter as the range narrows.
kernel void binary_search(global const int *sorted, global const int *queries, global int *places, int size,
                          int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    int query = queries[i], low = 0, high = size;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (sorted[middle] < query)
            low = middle + 1;
        else
            high = middle;
    }
    places[i] = low;
}
