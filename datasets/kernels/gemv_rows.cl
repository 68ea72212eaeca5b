// y = A * x, one row to a work-item. Neighbours read a whole row apart, so no load of A coalesces.
kernel void gemv_rows(global const float *a, global const float *x, global float *y, int rows, int columns)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int column = 0; column < columns; ++column)
        sum += a[row * columns + column] * x[column];
    y[row] = sum;
}
