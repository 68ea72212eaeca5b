// A += alpha * x * y^T. The vectors stay in cache while the matrix streams in and out.
kernel void rank1_update(global float *a, global const float *x, global const float *y, float alpha, int rows,
                         int columns)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row < rows && column < columns)
        a[row * columns + column] += alpha * x[row] * y[column];
}
