// A 3 x 3 convolution layer with zero padding, a bias and ReLU, one output to a work-item and one filter to
// each z. The weights are broadcast, and every filter reads the same input through the caches.
kernel void conv2d(global const float *in, global const float *weights, global const float *biases,
                   global float *out, int channels, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2);
    if (x >= width || y >= height)
        return;
    float sum = biases[filter];
    for (int channel = 0; channel < channels; ++channel) {
        global const float *taps = weights + (filter * channels + channel) * 9;
        for (int dy = 0; dy < 3; ++dy) {
            for (int dx = 0; dx < 3; ++dx) {
                int from_x = x + dx - 1, from_y = y + dy - 1;
                if (from_x >= 0 && from_x < width && from_y >= 0 && from_y < height)
                    sum += taps[dy * 3 + dx] * in[(channel * height + from_y) * width + from_x];
            }
        }
    }
    out[(filter * height + y) * width + x] = fmax(sum, 0);
}
