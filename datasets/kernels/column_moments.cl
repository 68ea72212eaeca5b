// The mean and variance of each column by Welford's method: few work-items, each with a long serial chain.
kernel void column_moments(global const float *in, global float2 *moments, int rows, int columns)
{
    int column = get_global_id(0);
    if (column >= columns)
        return;
    float mean = 0, squares = 0;
    for (int row = 0; row < rows; ++row) {
        float value = in[row * columns + column], deviation = value - mean;
        mean += deviation / (row + 1);
        squares += deviation * (value - mean);
    }
    moments[column] = (float2)(mean, squares / rows);
}
