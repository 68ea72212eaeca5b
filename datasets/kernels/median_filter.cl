// The median of each 3 x 3 window of a grey image, from integer minima and maxima alone.
int middle_of(int a, int b, int c)
{
    return max(min(a, b), min(max(a, b), c));
}

kernel void median_filter(global const uchar *in, global uchar *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    // The median of nine is that of the rows' highest minimum, middle median and lowest maximum.
    int highest_low = 0, lowest_high = UCHAR_MAX, middles[3];
    for (int i = 0; i < 3; ++i) {
        global const uchar *row = in + clamp(y + i - 1, 0, height - 1) * width;
        int a = row[max(x - 1, 0)], b = row[x], c = row[min(x + 1, width - 1)];
        highest_low = max(highest_low, min(min(a, b), c));
        lowest_high = min(lowest_high, max(max(a, b), c));
        middles[i] = middle_of(a, b, c);
    }
    out[y * width + x] = middle_of(highest_low, middle_of(middles[0], middles[1], middles[2]), lowest_high);
}
