// Streams and collides a D2Q9 fluid on a torus: eighteen streams of memory, a third of them misaligned.
constant int step_x[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
constant int step_y[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};

kernel void lattice_boltzmann(global const float *in, global float *out, float omega, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float arrived[9], density = 0;
    float2 momentum = 0;
    for (int q = 0; q < 9; ++q) {
        int from_x = (x - step_x[q] + width) % width, from_y = (y - step_y[q] + height) % height;
        arrived[q] = in[(q * height + from_y) * width + from_x];
        density += arrived[q];
        momentum += arrived[q] * (float2)(step_x[q], step_y[q]);
    }
    float2 velocity = momentum / density;
    for (int q = 0; q < 9; ++q) {
        float weight = q == 0 ? 4.0f / 9 : q < 5 ? 1.0f / 9 : 1.0f / 36;
        float along = 3 * dot(velocity, (float2)(step_x[q], step_y[q]));
        float settled = weight * density * (1 + along + along * along / 2 - 1.5f * dot(velocity, velocity));
        out[(q * height + y) * width + x] = arrived[q] + omega * (settled - arrived[q]);
    }
}
