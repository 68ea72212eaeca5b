// The lower triangle of C = A^T * A in double precision, for a k x n matrix A. Half the launch has no work.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void syrk(global const double *a, global double *c, int n, int k)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row >= n || column > row)
        return;
    double sum = 0;
    for (int i = 0; i < k; ++i)
        sum += a[i * n + row] * a[i * n + column];
    c[row * n + column] = sum;
}
