// The Cholesky factors of A + shift * I for many small interleaved matrices, as in damped least squares.
// A work-item keeps a whole triangle in a private array, so N sets the pressure on registers.
#ifndef N
#define N 6
#endif

kernel void cholesky_batch(global const float *a, global float *factors, float shift, int matrices)
{
    int matrix = get_global_id(0);
    if (matrix >= matrices)
        return;
    float factor[N][N];
    for (int row = 0; row < N; ++row) {
        for (int column = 0; column <= row; ++column) {
            int at = (row * N + column) * matrices + matrix;
            float rest = a[at];
            for (int k = 0; k < column; ++k)
                rest -= factor[row][k] * factor[column][k];
            factor[row][column] = column == row ? sqrt(rest + shift) : rest / factor[column][column];
            factors[at] = factor[row][column];
        }
    }
}
