/* Gaussian scores, with frames in the lanes, and moments, with features in the lanes. */

/* A tile of scores stays in registers: there are 32 with AVX-512 or NEON, and otherwise 16. */
#if LANES == 16 || defined(__aarch64__)
#define TILE_VECTORS 4
#else
#define TILE_VECTORS 2
#endif
#define TILE_GAUSSIANS 5

/* Rounding a frame to float moves it by about shift * 1e-7 of a Gaussian's standard deviation. */
#define MOST_SHIFT 1024.0f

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

/* Squaring x * slope - shift takes two multiply-adds, as the expanded square would, but does not
 * cancel. `gaussians` and `vectors` are constants wherever this is inlined. */
INLINE void score_tile(const float *terms, const float *peaks, const int gaussians,
                       const float *series, ptrdiff_t features, const int vectors, float *scores) {
    const ptrdiff_t width = padded(features);
    Floats distance[TILE_GAUSSIANS][TILE_VECTORS], x[TILE_VECTORS];
    UNROLL for (int g = 0; g < gaussians; g++)
        UNROLL for (int v = 0; v < vectors; v++) distance[g][v] = splat(0);
    for (ptrdiff_t d = 0; d < features; d++) {
        UNROLL for (int v = 0; v < vectors; v++) x[v] = load(series + d * PITCH + v * LANES);
        UNROLL for (int g = 0; g < gaussians; g++) {
            float slope = terms[2 * g * width + d], shift = terms[(2 * g + 1) * width + d];
            UNROLL for (int v = 0; v < vectors; v++) {
                Floats z = x[v] * slope - shift;
                distance[g][v] += z * z;
            }
        }
    }
    UNROLL for (int g = 0; g < gaussians; g++)
        UNROLL for (int v = 0; v < vectors; v++)
            store(scores + g * PITCH + v * LANES,
                  larger(peaks[g] - distance[g][v], splat(LOWEST_SCORE)));
}

INLINE void score_strip(const float *terms, const float *peaks, const int gaussians,
                        const float *series, ptrdiff_t features, ptrdiff_t count, float *scores) {
    ptrdiff_t t = 0;
    for (; count - t > (TILE_VECTORS - 1) * LANES; t += TILE_VECTORS * LANES)
        score_tile(terms, peaks, gaussians, series + t, features, TILE_VECTORS, scores + t);
    if (count - t > LANES) {
        score_tile(terms, peaks, gaussians, series + t, features, 2, scores + t);
        t += 2 * LANES;
    }
    if (t < count) score_tile(terms, peaks, gaussians, series + t, features, 1, scores + t);
}

KERNEL void score_gaussians(const float *terms, const float *peaks, ptrdiff_t gaussians,
                            const float *series, ptrdiff_t features, ptrdiff_t count,
                            float *scores) {
    while (gaussians > 0) {
        /* Six or seven left make two middling strips, not a full one and a thin one. */
        ptrdiff_t strip = gaussians <= TILE_GAUSSIANS ? gaussians : gaussians < 8 ? 3 : 4;
        switch (strip) {
        case 1: score_strip(terms, peaks, 1, series, features, count, scores); break;
        case 2: score_strip(terms, peaks, 2, series, features, count, scores); break;
        case 3: score_strip(terms, peaks, 3, series, features, count, scores); break;
        case 4: score_strip(terms, peaks, 4, series, features, count, scores); break;
        default: score_strip(terms, peaks, 5, series, features, count, scores);
        }
        terms += 2 * padded(features) * strip;
        peaks += strip;
        scores += PITCH * strip;
        gaussians -= strip;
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

KERNEL void mix(float *scores, ptrdiff_t gaussians, ptrdiff_t count, int keep_shares, float *total) {
    ptrdiff_t t = 0;
    for (; count - t > (TILE_VECTORS - 1) * LANES; t += TILE_VECTORS * LANES) {
        if (keep_shares) mix_tile(scores + t, gaussians, TILE_VECTORS, 1, total + t);
        else mix_tile(scores + t, gaussians, TILE_VECTORS, 0, total + t);
    }
    for (; t < count; t += LANES) mix_tile(scores + t, gaussians, 1, keep_shares, total + t);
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

/* A frame that weighs less than this is left out of a Gaussian's moments. Most frames do. */
#define LIGHTEST 0x1p-24f

/* `kept` lists an even number of frames. Taking two at a time hides the latency of the sums. */
INLINE void add_moment_tile(const float *weights, const int *kept, int n_kept, const float *rows,
                            ptrdiff_t width, const float *terms, const int vectors, double *first,
                            double *second) {
    Floats centre[TILE_VECTORS], sums[TILE_VECTORS], squares[2][TILE_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) {
        centre[v] = load(terms + width + v * LANES) / load(terms + v * LANES);
        sums[v] = squares[0][v] = squares[1][v] = splat(0);
    }
    for (int k = 0; k < n_kept; k += 2)
        UNROLL for (int turn = 0; turn < 2; turn++) {
            const float *row = rows + kept[k + turn] * width;
            UNROLL for (int v = 0; v < vectors; v++) {
                Floats deviation = load(row + v * LANES) - centre[v];
                Floats weighted = deviation * weights[k + turn];
                sums[v] += weighted;
                squares[turn][v] += weighted * deviation;
            }
        }
    UNROLL for (int v = 0; v < vectors; v++) {
        add_to(first + v * LANES, sums[v]);
        add_to(second + v * LANES, squares[0][v] + squares[1][v]);
    }
}

KERNEL double add_moments(const float *shares, const float *occupancy, ptrdiff_t count,
                          const float *rows, ptrdiff_t features, const float *terms, double *first,
                          double *second) {
    const ptrdiff_t width = padded(features);
    float weights[BLOCK + LANES];
    int kept[BLOCK + LANES], n_kept = 0;
    Floats mass = splat(0);
    for (int t = 0; t < count; t += LANES) {
        Ints frames = (Ints)IOTA + t;
        Floats weight = load(shares + t) * load(occupancy + t);
        weight = choose((weight > LIGHTEST) & (frames < (int)count), weight, splat(0));
        unsigned heavy = lanes_above(weight, splat(0));
        mass += weight;
#if LANES == 16
        store(weights + n_kept, _mm512_maskz_compress_ps(heavy, weight));
        store(kept + n_kept, _mm512_maskz_compress_ps(heavy, (Floats)frames));
        n_kept += __builtin_popcount(heavy);
#else
        if (!heavy) continue;
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            weights[n_kept] = weight[lane];
            kept[n_kept] = t + lane;
            n_kept += heavy >> lane & 1;
        }
#endif
    }
    if (n_kept == 0) return 0;
    weights[n_kept] = 0;
    kept[n_kept] = 0;
    n_kept += n_kept & 1;

    ptrdiff_t d = 0;
#define ADD_TILES(vectors)                                                                         \
    for (; features - d > ((vectors) - 1) * LANES; d += (vectors) * LANES)                         \
    add_moment_tile(weights, kept, n_kept, rows + d, width, terms + d, vectors, first + d, second + d)
    ADD_TILES(TILE_VECTORS);
    ADD_TILES(2);
    ADD_TILES(1);
#undef ADD_TILES
    return lane_sum(widen(mass));
}
