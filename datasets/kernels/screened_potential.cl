// The screened Coulomb potential at each point of a 3-D grid, from charges in constant memory (`w` is the
// charge). Each term takes two special functions and no global load.
kernel void screened_potential(constant float4 *charges, global float *potentials, float spacing,
                               float screening, int charge_count)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    float3 point = spacing * (float3)(x, y, z);

    float sum = 0;
    for (int i = 0; i < charge_count; ++i) {
        float3 offset = charges[i].xyz - point;
        float squared = dot(offset, offset), nearness = native_rsqrt(squared);
        sum += charges[i].w * nearness * native_exp(-screening * squared * nearness);
    }
    potentials[(z * get_global_size(1) + y) * get_global_size(0) + x] = sum;
}
