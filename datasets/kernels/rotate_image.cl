// Rotates an image about its centre through the caller's sampler. The angle sets how reads cut across rows.
kernel void rotate_image(read_only image2d_t in, write_only image2d_t out, sampler_t sampler, float angle)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1)), size = get_image_dim(out);
    if (at.x >= size.x || at.y >= size.y)
        return;
    float2 offset = convert_float2(at) + 0.5f - 0.5f * convert_float2(size);
    float cosine = cos(angle), sine = sin(angle);
    float2 turned = (float2)(cosine * offset.x + sine * offset.y, cosine * offset.y - sine * offset.x);
    write_imagef(out, at, read_imagef(in, sampler, turned + 0.5f * convert_float2(get_image_dim(in))));
}
