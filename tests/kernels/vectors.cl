// Swizzles, shuffles, and the geometric and relational built-ins on vectors.
KERNEL {
    INPUTS;
    const float4 u = (float4)(x, y, z, 1), v = (float4)(z, 2, x, y), odd = (float4)(s, x, -s, 0);
    CLOSE(dot(u, v));
    CLOSE(dot(u.xyz, v.zyx));
    CLOSE(length(u.xy));
    CLOSE(distance(u, v));
    EACH4(CLOSE, cross(u, v));
    EACH4(CLOSE, normalize(u));
    EACH4(SAME, normalize((float4)(id < 0)));
    WITHIN(1e-3f, fast_length(u));
    WITHIN(1e-3f, fast_distance(u, v));
    WITHIN(1e-3f, fast_normalize(u.xyz).z);

    EACH4(SAME, fmax(u, z));
    EACH4(SAME, clamp(u, -1.0f, 1.0f));
    EACH4(SAME, step(x, v));
    EACH4(SAME, ldexp(u, 3));
    EACH4(CLOSE, mix(u, v, 0.25f));
    float4 whole;
    EACH4(SAME, fract(u, &whole));
    EACH4(SAME, whole);

    EACH4(EXACT, isnan(odd));
    EACH4(EXACT, isless(odd, v));
    EACH4(EXACT, signbit(u));
    EACH4(EXACT, isgreater(convert_double4(u), convert_double4(v)));
    EXACT(any(u > v * 3) + 2 * all(u > v - 2));
    EXACT(any(as_char8(a)) + 2 * all(as_short4(b)));
    EACH4(SAME, select(u, v, as_int4((ulong2)(b, c))));
    EACH4(SAME, u < v ? u : -v);

    const uint4 mask = as_uint4((ulong2)(c, c >> 7));
    EACH4(SAME, shuffle(u, mask));
    EACH4(SAME, shuffle2(u, v, mask));
    EXACT(as_ulong(shuffle(as_uchar16((ulong2)(a, c)), as_uchar8(c))));
    float16 wide = (float16)(u, v, -u, -v);
    wide.s37bf = wide.even.hi;
    EACH4(SAME, wide.odd.lo + wide.hi.odd);
    SAME(wide[id % 16]);
    wide[id % 5] = 9;
    EACH4(SAME, wide.lo.lo);

    EACH4(EXACT, as_short4(c));
    EXACT(as_uint(as_uchar4((uint)c).wzyx));
    EXACT(upsample((char)a, (uchar)c));
    EXACT(upsample((ushort)a, (ushort)c));
    EXACT(upsample((int)a, (uint)c));
    EXACT(mul24((int)c >> 17, (int)a >> 17));
    EXACT(mad24((uint)c >> 16, (uint)a >> 16, (uint)b));
}
