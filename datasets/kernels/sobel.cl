// The strength of edges in an image's first channel. The sampler deals with the border, so nothing branches.
constant sampler_t clamped = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void sobel(read_only image2d_t in, write_only image2d_t out)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= get_image_width(out) || at.y >= get_image_height(out))
        return;
    float near[3][3];
    for (int y = 0; y < 3; ++y)
        for (int x = 0; x < 3; ++x)
            near[y][x] = read_imagef(in, clamped, at + (int2)(x - 1, y - 1)).x;

    float across = near[0][2] - near[0][0] + 2 * (near[1][2] - near[1][0]) + near[2][2] - near[2][0];
    float down = near[2][0] - near[0][0] + 2 * (near[2][1] - near[0][1]) + near[2][2] - near[0][2];
    write_imagef(out, at, (float4)sqrt(across * across + down * down));
}
