// Solves diagonally dominant tridiagonal systems by the Thomas algorithm, one to a work-item.
// The systems are interleaved, so loads coalesce, but each step waits for the division before it.
kernel void tridiagonal(global const float *lower, global const float *diagonal, global const float *upper,
                        global const float *rhs, global float *ratios, global float *x, int systems, int n)
{
    int system = get_global_id(0);
    if (system >= systems)
        return;
    float ratio = 0, value = 0;
    for (int row = 0; row < n; ++row) {
        int at = row * systems + system;
        float pivot = diagonal[at] - lower[at] * ratio;
        ratios[at] = ratio = upper[at] / pivot;
        x[at] = value = (rhs[at] - lower[at] * value) / pivot;
    }
    for (int row = n - 2; row >= 0; --row) {
        int at = row * systems + system;
        x[at] = value = x[at] - ratios[at] * value;
    }
}
