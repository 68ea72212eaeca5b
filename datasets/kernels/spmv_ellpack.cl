// y = A * x for a matrix in ELLPACK form with row lengths. The padded entries are stored column by column,
// so they coalesce, and a warp runs as long as its longest row.
kernel void spmv_ellpack(global const int *lengths, global const int *columns, global const float *values,
                         global const float *x, global float *y, int rows)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int slot = 0; slot < lengths[row]; ++slot) {
        int at = slot * rows + row;
        sum += values[at] * x[columns[at]];
    }
    y[row] = sum;
}
