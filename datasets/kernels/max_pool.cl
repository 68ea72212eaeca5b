// The maximum of each square window of each plane, one plane to each z. Neighbours read `stride` apart.
kernel void max_pool(global const float *in, global float *out, int window, int stride, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
    int out_width = (width - window) / stride + 1, out_height = (height - window) / stride + 1;
    if (x >= out_width || y >= out_height)
        return;
    float peak = -INFINITY;
    for (int dy = 0; dy < window; ++dy)
        for (int dx = 0; dx < window; ++dx)
            peak = fmax(peak, in[(plane * height + y * stride + dy) * width + x * stride + dx]);
    out[(plane * out_height + y) * out_width + x] = peak;
}
