/* Gaussian scores, with frames in the lanes. */

#define TILE_GAUSSIANS 5

KERNEL double pack_gaussian(const double *mean, const double *covar, ptrdiff_t features,
                            const double *centre, const double *scale, float *terms) {
    const float half_log2_e = 0.72134752f, log2_two_pi = 2.65149613f;
    Floats log_volume = splat(0), strain = splat(0);
    for (ptrdiff_t d = 0; d < features; d += LANES) {
        Wide unit = load_wide(scale + d);
        Wide offset = minus(load_features(mean, 1, d, features), load_wide(centre + d));
        Floats variance = narrow(times(times(load_features(covar, 1, d, features), unit), unit));
        Ints real = (Ints)IOTA < (int)(features - d);
        variance = saturate(choose(real, larger(variance, splat(1 / FARTHEST)), splat(1)));
        Floats slope = square_root(half_log2_e / variance);
        Floats shift = slope * saturate(narrow(times(offset, unit)));
        store(terms + d, slope);
        store(terms + padded(features) + d, shift);
        log_volume += logarithm(variance);
        strain = larger(magnitude(shift), strain);
        strain = larger(larger(slope, variance) * 1e-3f, strain);
    }
    if (lanes_above(strain, splat(MOST_SHIFT))) return NAN;
    return -(lane_sum(widen(log_volume)) + (double)features * log2_two_pi) / 2;
}

/* The log of the sum of 2^-cost. The cheapest term is 1 after scaling, and needs no exp. */
INLINE void mix_registers(Floats cost[][TILE_VECTORS], const int gaussians, const int vectors,
                          float *total) {
    Floats mass[TILE_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) mass[v] = splat(1);
    UNROLL for (int g = 1; g < gaussians; g++)
        UNROLL for (int v = 0; v < vectors; v++) {
            Floats dearer = larger(cost[g][v], cost[0][v]);
            cost[0][v] = smaller(cost[g][v], cost[0][v]);
            cost[g][v] = dearer;
        }
    UNROLL for (int g = 1; g < gaussians; g++)
        UNROLL for (int v = 0; v < vectors; v++)
            mass[v] += power_of_two(cost[0][v] - cost[g][v], NEGLIGIBLE);
    UNROLL for (int v = 0; v < vectors; v++) {
        Floats gain = gaussians > 1 ? logarithm(mass[v]) : splat(0);
        store(total + v * LANES, larger(gain - cost[0][v], splat(LOWEST_SCORE)));
    }
}

/* Squaring x * slope - shift takes two multiply-adds, as the expanded square would, but does not
 * cancel. `gaussians` and `vectors` are constants wherever this is inlined. */
INLINE void score_tile(const float *terms, const float *peaks, const int gaussians,
                       const float *series, ptrdiff_t features, const int vectors, int mixed,
                       float *scores) {
    const ptrdiff_t width = padded(features);
    Floats cost[TILE_GAUSSIANS][TILE_VECTORS], x[TILE_VECTORS];
    UNROLL for (int g = 0; g < gaussians; g++)
        UNROLL for (int v = 0; v < vectors; v++) cost[g][v] = splat(-peaks[g]);
    for (ptrdiff_t d = 0; d < features; d++) {
        UNROLL for (int v = 0; v < vectors; v++) x[v] = load(series + d * PITCH + v * LANES);
        UNROLL for (int g = 0; g < gaussians; g++) {
            float slope = terms[2 * g * width + d], shift = terms[(2 * g + 1) * width + d];
            UNROLL for (int v = 0; v < vectors; v++) {
                Floats z = x[v] * slope - shift;
                cost[g][v] += z * z;
            }
        }
    }
    if (mixed) {
        mix_registers(cost, gaussians, vectors, scores);
        return;
    }
    UNROLL for (int g = 0; g < gaussians; g++)
        UNROLL for (int v = 0; v < vectors; v++)
            store(scores + g * PITCH + v * LANES, larger(-cost[g][v], splat(LOWEST_SCORE)));
}

INLINE void score_tiles(const float *terms, const float *peaks, const int gaussians,
                        const float *series, ptrdiff_t features, ptrdiff_t count, int mixed,
                        float *scores) {
    ptrdiff_t t = 0;
    for (; count - t > (TILE_VECTORS - 1) * LANES; t += TILE_VECTORS * LANES)
        score_tile(terms, peaks, gaussians, series + t, features, TILE_VECTORS, mixed, scores + t);
    if (count - t > LANES) {
        score_tile(terms, peaks, gaussians, series + t, features, 2, mixed, scores + t);
        t += 2 * LANES;
    }
    if (t < count) score_tile(terms, peaks, gaussians, series + t, features, 1, mixed, scores + t);
}

/* Up to TILE_GAUSSIANS rows of scores or, if `mixed`, the one row of their total. */
KERNEL void score_strip(const float *terms, const float *peaks, ptrdiff_t gaussians,
                        const float *series, ptrdiff_t features, ptrdiff_t count, int mixed,
                        float *scores) {
    /* A large set of models does not fit in cache, so ask for the next strip now. */
    const size_t bytes = 2 * padded(features) * gaussians * sizeof(float);
    for (size_t at = bytes; at < 2 * bytes; at += 64)
        __builtin_prefetch((const void *)((uintptr_t)terms + at));
    switch (gaussians) {
    case 1: score_tiles(terms, peaks, 1, series, features, count, mixed, scores); break;
    case 2: score_tiles(terms, peaks, 2, series, features, count, mixed, scores); break;
    case 3: score_tiles(terms, peaks, 3, series, features, count, mixed, scores); break;
    case 4: score_tiles(terms, peaks, 4, series, features, count, mixed, scores); break;
    default: score_tiles(terms, peaks, 5, series, features, count, mixed, scores);
    }
}

KERNEL void score_gaussians(const float *terms, const float *peaks, ptrdiff_t gaussians,
                            const float *series, ptrdiff_t features, ptrdiff_t count,
                            float *scores) {
    for (ptrdiff_t g = 0, strip; g < gaussians; g += strip) {
        /* Six or seven left make two middling strips, not a full one and a thin one. */
        ptrdiff_t left = gaussians - g;
        strip = left <= TILE_GAUSSIANS ? left : left < 8 ? 3 : 4;
        score_strip(terms + 2 * padded(features) * g, peaks + g, strip, series, features, count, 0,
                    scores + g * PITCH);
    }
}

INLINE void mix_tile(float *scores, ptrdiff_t gaussians, const int vectors, const int keep_shares,
                     float *total) {
    float *const end = scores + gaussians * PITCH;
    Floats top[TILE_VECTORS], mass[TILE_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) top[v] = load(scores + v * LANES), mass[v] = splat(0);
    for (float *row = scores + PITCH; row < end; row += PITCH)
        UNROLL for (int v = 0; v < vectors; v++) top[v] = larger(top[v], load(row + v * LANES));
    for (float *row = scores; row < end; row += PITCH)
        UNROLL for (int v = 0; v < vectors; v++) {
            Floats share = power_of_two(load(row + v * LANES) - top[v], NEGLIGIBLE);
            if (keep_shares) store(row + v * LANES, share);
            mass[v] += share;
        }
    UNROLL for (int v = 0; v < vectors; v++) store(total + v * LANES, top[v] + logarithm(mass[v]));
    if (!keep_shares) return;
    UNROLL for (int v = 0; v < vectors; v++) mass[v] = 1.0f / mass[v];
    for (float *row = scores; row < end; row += PITCH)
        UNROLL for (int v = 0; v < vectors; v++)
            store(row + v * LANES, load(row + v * LANES) * mass[v]);
}

KERNEL void mix(float *scores, ptrdiff_t gaussians, ptrdiff_t count, int keep_shares,
                float *total) {
    ptrdiff_t t = 0;
    for (; gaussians == 1 && t < count; t += LANES) {
        store(total + t, load(scores + t));
        store(scores + t, splat(1));
    }
    for (; count - t > (TILE_VECTORS - 1) * LANES; t += TILE_VECTORS * LANES) {
        if (keep_shares) mix_tile(scores + t, gaussians, TILE_VECTORS, 1, total + t);
        else mix_tile(scores + t, gaussians, TILE_VECTORS, 0, total + t);
    }
    for (; t < count; t += LANES) mix_tile(scores + t, gaussians, 1, keep_shares, total + t);
}

KERNEL void score_mixture(const float *terms, const float *peaks, ptrdiff_t gaussians,
                          const float *series, ptrdiff_t features, ptrdiff_t count, float *scratch,
                          float *total) {
    if (gaussians <= TILE_GAUSSIANS) {
        score_strip(terms, peaks, gaussians, series, features, count, 1, total);
    } else {
        score_gaussians(terms, peaks, gaussians, series, features, count, scratch);
        mix(scratch, gaussians, count, 0, total);
    }
}

KERNEL void pick_best(const float *scores, ptrdiff_t gaussians, ptrdiff_t count, float *best,
                      int *labels) {
    for (ptrdiff_t t = 0; t < count; t += LANES) {
        Floats top = load(scores + t), label = splat(0);
        for (ptrdiff_t g = 1; g < gaussians; g++) {
            Floats score = load(scores + g * PITCH + t);
            label = choose(score > top, (Floats)splat_int((int)g), label);
            top = larger(score, top);
        }
        store(best + t, top);
        store(labels + t, label);
    }
}
