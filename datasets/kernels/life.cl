// A generation of Conway's Life on a torus, one byte to a cell: many loads that each move very little.
kernel void life(global const uchar *in, global uchar *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int left = x > 0 ? x - 1 : width - 1, right = x < width - 1 ? x + 1 : 0;
    global const uchar *above = in + (y > 0 ? y - 1 : height - 1) * width;
    global const uchar *level = in + y * width;
    global const uchar *below = in + (y < height - 1 ? y + 1 : 0) * width;

    int neighbours = above[left] + above[x] + above[right] + level[left] + level[right]
                   + below[left] + below[x] + below[right];
    out[y * width + x] = neighbours == 3 || (neighbours == 2 && level[x]);
}
