/* Powers and logarithms to base 2, within about 2e-7. */

/* Below this power of two a probability counts as zero. Two such multiply to a normal float, which
 * matters because arithmetic on subnormal floats is very slow on many processors. */
#define NEGLIGIBLE (-50.0f)

/* 2^x for x up to 127. Exactly 0 when x is NaN or not above `cutoff`, which is at least -125. */
INLINE Floats power_of_two(Floats x, float cutoff) {
#if LANES == 16
    Floats fraction = _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
#else
    const float rounder = 0x1.8p23f; /* adding it leaves the nearest integer in the low bits */
    Floats whole = (x - 0.5f) + rounder;
    Floats fraction = x - (whole - rounder);
#endif
    /* A minimax polynomial on [0, 1]. */
    Floats power = 0.00186713075f * fraction + 0.00901702885f;
    power = power * fraction + 0.0557999127f;
    power = power * fraction + 0.240164444f;
    power = power * fraction + 0.693151295f;
    power = power * fraction + 1.0f;
#if LANES == 16
    return _mm512_maskz_scalef_ps(lanes_above(x, splat(cutoff)), power, x); /* by 2^floor(x) */
#else
    return (Floats)(((Bits)power + ((Bits)whole << 23)) & (Bits)(x > cutoff));
#endif
}

/* log2(1 + x) for x from -1/2 to 1, as a minimax polynomial for 2 atanh(s) / ln 2. */
INLINE Floats logarithm_near_one(Floats x) {
    Floats s = x / (x + 2.0f), square = s * s;
    Floats series = 0.505295247f * square + 0.568914188f;
    series = series * square + 0.962056008f;
    series = series * square + 2.88538787f;
    return series * s;
}

/* log2(x) for positive x. Zero gives a finite value. */
INLINE Floats logarithm(Floats x) {
    const int32_t root_half = 0x3f3504f3;
    Ints exponent = ((Ints)x - root_half) >> 23;
    Floats mantissa = (Floats)((Bits)x - ((Bits)exponent << 23));
    return logarithm_near_one(mantissa - 1.0f) + __builtin_convertvector(exponent, Floats);
}
