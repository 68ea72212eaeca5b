// The softened gravity of all bodies on each, through tiles in local memory: FP32 work and a root for each
// pair. There is one work-item to a body, and `w` is its mass.
kernel void nbody(global const float4 *bodies, global float4 *accelerations, local float4 *tile,
                  float softening)
{
    int id = get_local_id(0), size = get_local_size(0), n = get_global_size(0);
    float3 position = bodies[get_global_id(0)].xyz, acceleration = 0;

    for (int start = 0; start < n; start += size) {
        tile[id] = bodies[start + id];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < size; ++j) {
            float3 offset = tile[j].xyz - position;
            float nearness = rsqrt(dot(offset, offset) + softening * softening);
            acceleration += tile[j].w * nearness * nearness * nearness * offset;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    accelerations[get_global_id(0)] = (float4)(acceleration, 0);
}
