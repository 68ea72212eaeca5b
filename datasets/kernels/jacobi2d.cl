// One Jacobi sweep for Laplace's equation with a fixed border. The caches serve three of its four loads.
kernel void jacobi2d(global const float *in, global float *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int at = y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
        out[at] = in[at];
    else
        out[at] = 0.25f * (in[at - 1] + in[at + 1] + in[at - width] + in[at + width]);
}
