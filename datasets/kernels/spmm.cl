// C = A * B for A in compressed sparse rows and a dense B. It gathers whole rows of B, so the gathers
// coalesce, and L2 serves them while B fits.
kernel void spmm(global const int *row_starts, global const int *columns, global const float *values,
                 global const float *b, global float *c, int rows, int width)
{
    int x = get_global_id(0), row = get_global_id(1);
    if (x >= width || row >= rows)
        return;
    float sum = 0;
    for (int i = row_starts[row]; i < row_starts[row + 1]; ++i)
        sum += values[i] * b[columns[i] * width + x];
    c[row * width + x] = sum;
}
