// The luma of packed 24-bit pixels in fixed point. Its three-byte loads are never aligned as a vector.
kernel void rgb_to_grey(global const uchar *rgb, global uchar *grey, int pixels)
{
    int i = get_global_id(0);
    if (i >= pixels)
        return;
    uint3 colour = convert_uint3(vload3(i, rgb));
    grey[i] = (77 * colour.x + 150 * colour.y + 29 * colour.z + 128) >> 8;
}
