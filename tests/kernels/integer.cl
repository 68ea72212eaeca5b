// Operators and integer built-ins on T, which is each integer type in turn.
KERNEL {
    INPUTS;
    const T p = a, q = b, r = c;
    EXACT((T)((ulong)p + q));
    EXACT((T)((ulong)p * q - r));
    EXACT((T)(p & ~q ^ r));
    EXACT((T)(p << r));
    EXACT((T)(p >> r));
    EXACT((p < q) + 2 * (p >= r) + 4 * (p == q));
    const T divisor = q == 0 || q == (T)-1 ? 3 : q;
    EXACT(p / divisor);
    EXACT(r % divisor);
    EXACT(r / 7);
    EXACT(abs(r));
    EXACT(abs_diff(p, q));
    EXACT(add_sat(p, q));
    EXACT(sub_sat(p, q));
    EXACT(hadd(p, q));
    EXACT(rhadd(p, q));
    EXACT(min(p, q));
    EXACT(max(p, q));
    EXACT(clamp(r, min(p, q), max(p, q)));
    EXACT(clz(p));
    EXACT(ctz(p));
    EXACT(popcount(r));
    EXACT(rotate(r, q));
    EXACT(rotate(p, r));
    EXACT(mul_hi(p, q));
    EXACT(mul_hi(r, q));
    EXACT(mad_hi((T)(p >> 2), q, (T)(r >> 2)));
    EXACT(mad_sat(p, q, r));
    EXACT(bitselect(p, q, r));
    EXACT(select(p, r, q));

    EXACT(convert_char_sat(p));
    EXACT(convert_uchar_sat(p));
    EXACT(convert_short_sat(p));
    EXACT(convert_ushort_sat(p));
    EXACT(convert_int_sat(p));
    EXACT(convert_uint_sat(p));
    EXACT(convert_long_sat(p));
    EXACT(convert_ulong_sat(p));
    SAME((float)r);
    SAME((double)r);

    // Vectors are not promoted, compare to -1, and select by the top bit.
    const T4 u = (T4)(p, q, r, 5), v = u.wzxy;
    EACH4(EXACT, u >> v);
    EACH4(EXACT, u < v);
    EACH4(EXACT, select(u, ~u, v));
    EACH4(EXACT, add_sat(u, v));
    EACH4(EXACT, max(u, q));
}
