// C = A * B for an m x k and a k x n matrix. Two loads for each FMA leave all the reuse to the caches.
kernel void gemm_naive(global const float *a, global const float *b, global float *c, int m, int n, int k)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row >= m || column >= n)
        return;
    float sum = 0;
    for (int i = 0; i < k; ++i)
        sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}
