// y = W * x for weights of four bits, offset by 8, with a scale for every 32. Words are interleaved by row,
// so loads coalesce, and unpacking them costs more than the products do.
kernel void gemv_int4(global const uint *weights, global const float *scales, global const float *x,
                      global float *y, int rows, int columns)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int block = 0; block < columns / 32; ++block) {
        float block_sum = 0;
        for (int i = 0; i < 4; ++i) {
            int word = 4 * block + i;
            uint8 nibbles = ((uint8)weights[word * rows + row] >> (uint8)(0, 4, 8, 12, 16, 20, 24, 28)) & 15;
            float8 levels = convert_float8(nibbles) - 8, inputs = vload8(word, x);
            block_sum += dot(levels.lo, inputs.lo) + dot(levels.hi, inputs.hi);
        }
        sum += scales[block * rows + row] * block_sum;
    }
    y[row] = sum;
}
