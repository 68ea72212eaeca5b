// y = A * x for a square matrix stored as a few diagonals. With no column indices, every load is regular.
kernel void spmv_diagonal(constant int *offsets, global const float *values, global const float *x,
                          global float *y, int diagonals, int rows)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int diagonal = 0; diagonal < diagonals; ++diagonal) {
        int column = row + offsets[diagonal];
        if (column >= 0 && column < rows)
            sum += values[diagonal * rows + row] * x[column];
    }
    y[row] = sum;
}
