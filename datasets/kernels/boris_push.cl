// Moves charged particles through uniform electric and magnetic fields by Boris's method. A struct carries
// the settings, and its `steps` takes the kernel from bandwidth-bound to compute-bound.
typedef struct {
    float4 electric, magnetic;
    float charge_to_mass, dt;
    int steps;
} Settings;

kernel void boris_push(global float *positions, global float *velocities, Settings settings, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float scale = 0.5f * settings.charge_to_mass * settings.dt;
    float3 kick = scale * settings.electric.xyz, turn = scale * settings.magnetic.xyz;
    float3 full_turn = 2 * turn / (1 + dot(turn, turn));

    float3 position = vload3(i, positions), velocity = vload3(i, velocities);
    for (int done = 0; done < settings.steps; ++done) {
        velocity += kick;
        velocity += cross(velocity + cross(velocity, turn), full_turn) + kick;
        position += settings.dt * velocity;
    }
    vstore3(position, i, positions);
    vstore3(velocity, i, velocities);
}
