// The Lennard-Jones force on each atom from those in its neighbour list. The list coalesces, the positions
// are gathered, and the cutoff splits the warp.
kernel void lennard_jones(global const float4 *positions, global const int *neighbours, global float4 *forces,
                          float epsilon, float sigma, float cutoff, int list_length, int atoms)
{
    int atom = get_global_id(0);
    if (atom >= atoms)
        return;
    float3 position = positions[atom].xyz, force = 0;
    for (int slot = 0; slot < list_length; ++slot) {
        float3 offset = position - positions[neighbours[slot * atoms + atom]].xyz;
        float squared = dot(offset, offset);
        if (squared > 0 && squared < cutoff * cutoff) {
            float inverse = 1 / squared, ratio2 = sigma * sigma * inverse, ratio6 = ratio2 * ratio2 * ratio2;
            force += 24 * epsilon * inverse * ratio6 * (2 * ratio6 - 1) * offset;
        }
    }
    forces[atom] = (float4)(force, 0);
}
