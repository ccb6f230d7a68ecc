/* Loops over rows of floats, of any length. */

#define LN_2 0.693147181f
/* The bits of a float that the search for a quantile leaves open. They are worth 1e-5 of it. */
#define OPEN_BITS 6

/* The first `words` (at least one) values. */
INLINE void store_words(float *target, Floats x, int words) {
#if LANES == 16
    _mm512_mask_storeu_ps(target, words >= LANES ? 0xFFFF : (1 << words) - 1, x);
#else
    if (words >= LANES) return store(target, x);
    UNROLL for (int lane = 0; lane < LANES - 1; lane++)
        if (lane < words) target[lane] = x[lane];
#endif
}

/* Floats that are not negative are ordered as their bits are, so each lane's quantile is found
 * bit by bit, with no sorting. */
INLINE Floats mean_of_least(const float *values, ptrdiff_t pitch, ptrdiff_t count, int words,
                            int least) {
    Ints bound = {0};
    for (int bit = 30; bit >= OPEN_BITS; bit--) {
        const Ints trial = bound | 1 << bit;
        Ints below = {0};
        _Pragma("GCC unroll 4") for (ptrdiff_t t = 0; t < count; t++)
            below -= ((Ints)load_words(values + t * pitch, words) - trial) >> 31;
        bound |= (below < least) & 1 << bit;
    }
    Floats shortfall = {0};
    for (ptrdiff_t t = 0; t < count; t++)
        shortfall += larger((Floats)bound - load_words(values + t * pitch, words), splat(0));
    return (Floats)bound - shortfall / (float)least;
}

KERNEL void subtract_noise(const float *power, ptrdiff_t frames, ptrdiff_t bands,
                           ptrdiff_t quietest, float least_kept, float *clean) {
    for (ptrdiff_t at = 0; at < bands; at += LANES) {
        const Floats noise = mean_of_least(power + at, bands, frames, bands - at, quietest);
        for (ptrdiff_t t = 0; t < frames; t++) {
            const Floats x = load_words(power + t * bands + at, bands - at);
            store_words(clean + t * bands + at, larger(x - noise, least_kept * x), bands - at);
        }
    }
}

/* 2^x - 1. Near zero the subtraction would leave only rounding, so a series stands in. */
INLINE Floats power_less_one(Floats x) {
    const Floats y = x * LN_2;
    const Floats series = (((y * (1.0f / 120) + 1.0f / 24) * y + 1.0f / 6) * y + 0.5f) * y + 1;
    return choose(magnitude(x) < 0.25f, y * series, power_of_two(x, -125) - 1);
}

KERNEL float take_roots(float *x, ptrdiff_t size, float gain, float floor, float root) {
    Floats sum = {0};
    for (ptrdiff_t at = 0; at < size; at += LANES) {
        const Floats logs = logarithm(load_words(x + at, size - at) * gain + floor);
        store_words(x + at, power_less_one(logs * root) * (1 / root), size - at);
        sum += choose((Ints)IOTA < (int)(size - at), logs, splat(0));
    }
    return LN_2 * total(sum);
}

KERNEL void weigh_rows(const float *weights, ptrdiff_t count, const float *rows, ptrdiff_t pitch,
                       ptrdiff_t size, float *sum) {
    for (ptrdiff_t at = 0; at < size; at += LANES) {
        Floats part = {0};
        for (ptrdiff_t row = 0; row < count; row++)
            part += weights[row] * load_words(rows + row * pitch + at, size - at);
        store_words(sum + at, part, size - at);
    }
}

KERNEL float mix_in(float *x, float keep, const float *other, float add, ptrdiff_t size) {
    Floats squares = {0};
    for (ptrdiff_t at = 0; at < size; at += LANES) {
        const int words = size - at;
        const Floats mixed = load_words(x + at, words) * keep + load_words(other + at, words) * add;
        store_words(x + at, mixed, words);
        squares += mixed * mixed;
    }
    return total(squares);
}

KERNEL void compress(float *x, ptrdiff_t size, float gain) {
    for (ptrdiff_t at = 0; at < size; at += LANES) {
        const Floats scaled = load_words(x + at, size - at) * gain;
        const Floats fourth_root = square_root(square_root(magnitude(scaled) + 1e-12f));
        store_words(x + at, scaled / fourth_root, size - at);
    }
}
