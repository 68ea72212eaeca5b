// A leapfrog step of the wave equation, eighth-order in space, on a grid that includes a border of RADIUS.
// Each work-item marches along z with a window of its column in registers.
#define RADIUS 4

constant float weights[RADIUS + 1] = {-205.0f / 72, 8.0f / 5, -1.0f / 5, 8.0f / 315, -1.0f / 560};

kernel void wave3d(global const float *before, global const float *now, global float *after,
                   float courant_squared, int nx, int ny, int nz)
{
    int x = get_global_id(0) + RADIUS, y = get_global_id(1) + RADIUS;
    if (x >= nx - RADIUS || y >= ny - RADIUS)
        return;
    int plane = nx * ny;

    float window[2 * RADIUS + 1];
    for (int z = 0; z < 2 * RADIUS; ++z)
        window[z + 1] = now[z * plane + y * nx + x];
    for (int z = RADIUS; z < nz - RADIUS; ++z) {
        int at = z * plane + y * nx + x;
        for (int i = 0; i < 2 * RADIUS; ++i)
            window[i] = window[i + 1];
        window[2 * RADIUS] = now[at + RADIUS * plane];

        float laplacian = 3 * weights[0] * window[RADIUS];
        for (int r = 1; r <= RADIUS; ++r)
            laplacian += weights[r] * (now[at - r] + now[at + r] + now[at - r * nx] + now[at + r * nx]
                                       + window[RADIUS - r] + window[RADIUS + r]);
        after[at] = 2 * window[RADIUS] - before[at] + courant_squared * laplacian;
    }
}
