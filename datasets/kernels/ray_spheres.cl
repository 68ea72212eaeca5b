// The depth of the nearest sphere along each ray of a camera at the origin that looks along z. Only rays that
// hit take a root. The spheres, in constant memory, do not contain the camera.
kernel void ray_spheres(constant float4 *centres, global float *depths, float radius, int spheres, int width,
                        int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float3 ray = normalize((float3)(x - 0.5f * width, y - 0.5f * height, 0.5f * width));
    float nearest = INFINITY;
    for (int i = 0; i < spheres; ++i) {
        float along = dot(centres[i].xyz, ray);
        float3 miss = centres[i].xyz - along * ray;
        float inside = radius * radius - dot(miss, miss);
        if (along > 0 && inside > 0)
            nearest = fmin(nearest, along - sqrt(inside));
    }
    depths[y * width + x] = nearest;
}
