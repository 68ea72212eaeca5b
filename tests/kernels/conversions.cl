// Conversions in every rounding mode, saturation of floats, and storage as half.
KERNEL {
    INPUTS;
    EXACT((int)(x * 100));
    EXACT((ulong)(fabs(x) * 4e18f));
    EXACT(convert_int_rte(x * 8));
    EXACT(convert_int_rtz(x));
    EXACT(convert_int_rtp(x));
    EXACT(convert_long_rtn(x));

    // What NaN saturates to is only a recommendation.
    const float odd = isnan(s) ? 0 : s;
    EXACT(convert_char_sat(odd));
    EXACT(convert_uchar_sat_rte(odd));
    EXACT(convert_short_sat_rtn(odd));
    EXACT(convert_ushort_sat_rtp(odd));
    EXACT(convert_int_sat(odd));
    EXACT(convert_int_sat_rte(odd));
    EXACT(convert_uint_sat(odd));
    EXACT(convert_long_sat(odd));
    EXACT(convert_ulong_sat(odd));
    EXACT(convert_int_sat_rtn((double)odd));
    EACH4(EXACT, convert_uchar4_sat_rte((float4)(x, y, z, odd) * 100));

    SAME(convert_float_rte((int)c));
    SAME(convert_float_rtz((int)c));
    SAME(convert_float_rtp((int)c));
    SAME(convert_float_rtn((uint)c));
    SAME(convert_float(c));
    SAME(convert_double((long)c));
    const double fine = (double)x * y;
    SAME(convert_float(fine));
    SAME(convert_float_rtz(fine));
    SAME(convert_float_rtp(fine));
    SAME(convert_float_rtn(fine));

    global half* halves = (global half*)(scratch + 64 * id);
    vstore_half(s, 0, halves);
    vstore_half_rte(x, 1, halves);
    vstore_half_rtz(x, 2, halves);
    vstore_half_rtp(x, 3, halves);
    vstore_half_rtn(x, 4, halves);
    vstore_half4((float4)(x, y, z, 1e-6f * x), 2, halves);
    vstorea_half3((float3)(z, y, x), 3, halves);
    SAME(vload_half(0, halves));
    SAME(vload_half(1, halves));
    SAME(vload_half(2, halves));
    SAME(vload_half(3, halves));
    SAME(vload_half(4, halves));
    EACH4(SAME, vload_half4(2, halves));
    SAME(vload_half3(4, halves).y);
    SAME(vloada_half3(3, halves).z);
    SAME(vload_half(id, (global const half*)integers));
}
