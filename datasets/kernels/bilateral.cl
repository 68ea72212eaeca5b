// Smooths a colour image but keeps its edges, with an image read and an exponential for each tap.
constant sampler_t clamped = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void bilateral(read_only image2d_t in, write_only image2d_t out, float space_falloff,
                      float colour_falloff, int radius)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= get_image_width(out) || at.y >= get_image_height(out))
        return;
    float4 centre = read_imagef(in, clamped, at), sum = 0;
    float total = 0;
    for (int dy = -radius; dy <= radius; ++dy) {
        for (int dx = -radius; dx <= radius; ++dx) {
            float4 colour = read_imagef(in, clamped, at + (int2)(dx, dy));
            float3 change = colour.xyz - centre.xyz;
            float weight = exp(-space_falloff * (dx * dx + dy * dy) - colour_falloff * dot(change, change));
            sum += weight * colour;
            total += weight;
        }
    }
    write_imagef(out, at, sum / total);
}
