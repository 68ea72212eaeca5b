// One complex FFT to a group, of twice as many points as the group has work-items, which is a power of two.
// The bit-reversed scatter and the early stages conflict in local memory's banks.
kernel void fft_local(global const float2 *in, global float2 *out, local float2 *points)
{
    int id = get_local_id(0), size = get_local_size(0), first = 2 * size * get_group_id(0);

    int reversed = 0;
    for (int bit = 1; bit < size; bit *= 2)
        reversed = 2 * reversed + ((id & bit) != 0);
    points[2 * reversed] = in[first + id];
    points[2 * reversed + 1] = in[first + size + id];

    for (int reach = 1; reach <= size; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int phase = id & (reach - 1), low = 2 * id - phase;
        float cosine, sine = sincos(-M_PI_F * phase / reach, &cosine);
        float2 even = points[low], odd = points[low + reach];
        odd = (float2)(cosine * odd.x - sine * odd.y, sine * odd.x + cosine * odd.y);
        points[low] = even + odd;
        points[low + reach] = even - odd;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + id] = points[id];
    out[first + size + id] = points[size + id];
}
