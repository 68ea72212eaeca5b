// How soon each point of a view escapes the Mandelbrot set. Neighbours' loops differ widely in length.
kernel void mandelbrot(global int *counts, float2 corner, float pitch, int limit, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float2 c = corner + pitch * (float2)(x, y), z = 0;
    int count = 0;
    for (; count < limit && dot(z, z) <= 4; ++count)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    counts[y * width + x] = count;
}
