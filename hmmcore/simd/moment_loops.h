/* The Baum-Welch sums of one Gaussian, with features in the lanes. */

/* A frame that weighs less than this is left out of a Gaussian's moments. Most frames do. */
#define LIGHTEST 0x1p-24f

/* `kept` lists an even number of frames. Taking two at a time hides the latency of the sums. */
INLINE void add_moment_tile(const float *weights, const int *kept, int n_kept, const float *rows,
                            ptrdiff_t width, const float *terms, const int vectors, double *first,
                            double *second) {
    Floats centre[TILE_VECTORS], sums[2][TILE_VECTORS], squares[2][TILE_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) {
        centre[v] = load(terms + width + v * LANES) / load(terms + v * LANES);
        sums[0][v] = sums[1][v] = squares[0][v] = squares[1][v] = splat(0);
    }
    for (int k = 0; k < n_kept; k += 2)
        UNROLL for (int turn = 0; turn < 2; turn++) {
            const float *row = rows + kept[k + turn] * width;
            UNROLL for (int v = 0; v < vectors; v++) {
                Floats deviation = load(row + v * LANES) - centre[v];
                Floats weighted = deviation * weights[k + turn];
                sums[turn][v] += weighted;
                squares[turn][v] += weighted * deviation;
            }
        }
    UNROLL for (int v = 0; v < vectors; v++) {
        add_to(first + v * LANES, sums[0][v] + sums[1][v]);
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
        add_moment_tile(weights, kept, n_kept, rows + d, width, terms + d, vectors, first + d,     \
                        second + d)
    ADD_TILES(TILE_VECTORS);
    ADD_TILES(2);
    ADD_TILES(1);
#undef ADD_TILES
    return lane_sum(widen(mass));
}
