// Normalises each row and applies a gain and a bias, one row to a group whose size is a power of two.
// One tree carries both the sum and the sum of squares.
kernel void layer_norm(global const float *in, global const float *gain, global const float *bias,
                       global float *out, local float2 *partial, float epsilon, int columns)
{
    int id = get_local_id(0), size = get_local_size(0), first = get_group_id(0) * columns;

    float origin = in[first]; // measuring from a sample keeps the variance from cancelling
    float2 sums = 0;
    for (int i = id; i < columns; i += size) {
        float value = in[first + i] - origin;
        sums += (float2)(value, value * value);
    }
    partial[id] = sums;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = size / 2; reach > 0; reach /= 2) {
        if (id < reach)
            partial[id] += partial[id + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    float2 means = partial[0] / (float)columns;
    float mean = origin + means.x, scale = rsqrt(means.y - means.x * means.x + epsilon);
    for (int i = id; i < columns; i += size)
        out[first + i] = (in[first + i] - mean) * scale * gain[i] + bias[i];
}
