// Merges two sorted arrays. Each work-item bisects a diagonal to find where its `span` outputs start, and
// then merges them serially.
kernel void merge_path(global const int *a, global const int *b, global int *out, int a_size, int b_size,
                       int span)
{
    int begin = get_global_id(0) * span, end = min(begin + span, a_size + b_size);
    if (begin >= end)
        return;
    int low = max(0, begin - b_size), high = min(begin, a_size);
    while (low < high) {
        int middle = (low + high) / 2;
        if (a[middle] <= b[begin - middle - 1])
            low = middle + 1;
        else
            high = middle;
    }
    for (int i = low, j = begin - low; i + j < end;) {
        int at = i + j;
        bool from_a = j == b_size || (i < a_size && a[i] <= b[j]);
        out[at] = from_a ? a[i++] : b[j++];
    }
}
