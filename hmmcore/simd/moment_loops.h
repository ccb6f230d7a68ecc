/* The Baum-Welch sums of one Gaussian, with features in the lanes. */

/* A frame that weighs less than this is left out of a Gaussian's moments. Most frames do. */
#define LIGHTEST 0x1p-24f

/* The frames of a block that count towards a Gaussian, and their weights. */
typedef struct {
    float weights[BLOCK + LANES];
    int frames[BLOCK + LANES], count;
} Kept;

/* Returns the sum of the weights. A frame of weight zero makes the count even. */
INLINE double keep_heavy(const Weights *weights, ptrdiff_t count, Kept *kept) {
    const Weights given = *weights;
    int n_kept = 0;
    Floats mass = splat(0);
    for (int t = 0; t < count; t += LANES) {
        Ints frames = (Ints)IOTA + t;
        Floats weight = load(given.shares + t) * load(given.occupancy + t);
        weight = choose((weight > LIGHTEST) & (frames < (int)count), weight, splat(0));
        if (given.importance) weight *= load(given.importance + t);
        unsigned heavy = lanes_above(weight, splat(0));
        mass += weight;
#if LANES == 16
        store(kept->weights + n_kept, _mm512_maskz_compress_ps(heavy, weight));
        store(kept->frames + n_kept, _mm512_maskz_compress_ps(heavy, (Floats)frames));
        n_kept += __builtin_popcount(heavy);
#else
        if (!heavy) continue;
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            kept->weights[n_kept] = weight[lane];
            kept->frames[n_kept] = t + lane;
            n_kept += heavy >> lane & 1;
        }
#endif
    }
    kept->weights[n_kept] = 0;
    kept->frames[n_kept] = 0;
    kept->count = n_kept + (n_kept & 1);
    return n_kept ? lane_sum(widen(mass)) : 0;
}

/* Taking two frames at a time hides the latency of the sums. */
INLINE void add_moment_tile(const Kept *kept, const float *rows, ptrdiff_t width,
                            const float *terms, const int vectors, double *first, double *second) {
    Floats centre[TILE_VECTORS], sums[2][TILE_VECTORS], squares[2][TILE_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) {
        centre[v] = load(terms + width + v * LANES) / load(terms + v * LANES);
        sums[0][v] = sums[1][v] = squares[0][v] = squares[1][v] = splat(0);
    }
    for (int k = 0; k < kept->count; k += 2)
        UNROLL for (int turn = 0; turn < 2; turn++) {
            const float *row = rows + kept->frames[k + turn] * width;
            UNROLL for (int v = 0; v < vectors; v++) {
                Floats deviation = load(row + v * LANES) - centre[v];
                Floats weighted = deviation * kept->weights[k + turn];
                sums[turn][v] += weighted;
                squares[turn][v] += weighted * deviation;
            }
        }
    UNROLL for (int v = 0; v < vectors; v++) {
        add_to(first + v * LANES, sums[0][v] + sums[1][v]);
        add_to(second + v * LANES, squares[0][v] + squares[1][v]);
    }
}

KERNEL double add_moments(const Weights *weights, ptrdiff_t count, const float *rows,
                          ptrdiff_t features, const float *terms, double *first, double *second) {
    const ptrdiff_t width = padded(features);
    Kept kept;
    const double mass = keep_heavy(weights, count, &kept);
    if (mass == 0) return 0;
    ptrdiff_t d = 0;
#define ADD_TILES(vectors)                                                                         \
    for (; features - d > ((vectors) - 1) * LANES; d += (vectors) * LANES)                         \
        add_moment_tile(&kept, rows + d, width, terms + d, vectors, first + d, second + d)
    ADD_TILES(TILE_VECTORS);
    ADD_TILES(2);
    ADD_TILES(1);
#undef ADD_TILES
    return mass;
}

/* Adds `size` rows of a square of products, of which the first `real` exist. */
INLINE void add_product_tile(const Kept *kept, const float *across, const float *down,
                             const int size, ptrdiff_t real, ptrdiff_t width, double *second) {
    Floats sums[LANES];
    UNROLL for (int r = 0; r < size; r++) sums[r] = splat(0);
    for (int k = 0; k < kept->count; k++, across += LANES, down += LANES) {
        const Floats weighted = load(across) * kept->weights[k];
        UNROLL for (int r = 0; r < size; r++) sums[r] += weighted * down[r];
    }
    UNROLL for (int r = 0; r < size; r++)
        if (r < real) add_to(second + r * width, sums[r]);
}

KERNEL double add_products(const Weights *weights, ptrdiff_t count, const float *rows,
                           ptrdiff_t features, const float *centre, float *scratch, double *first,
                           double *second) {
    const ptrdiff_t width = padded(features);
    Kept kept;
    const double mass = keep_heavy(weights, count, &kept);
    if (mass == 0) return 0;
    /* The deviations of each vector of features lie together, frame after frame. */
    for (ptrdiff_t d = 0; d < features; d += LANES) {
        float *const down = scratch + d * kept.count;
        const Floats mean = load(centre + d);
        Floats sums[2] = {splat(0), splat(0)};
        for (int k = 0; k < kept.count; k += 2)
            UNROLL for (int turn = 0; turn < 2; turn++) {
                const Floats deviation = load(rows + kept.frames[k + turn] * width + d) - mean;
                store(down + (k + turn) * LANES, deviation);
                sums[turn] += deviation * kept.weights[k + turn];
            }
        add_to(first + d, sums[0] + sums[1]);
        const ptrdiff_t real = features - d;
        for (ptrdiff_t column = 0; column <= d; column += LANES) {
#define ADD_TILE(size)                                                                             \
    add_product_tile(&kept, scratch + column * kept.count, down, size, real, width,                \
                     second + d * width + column)
            if (real > 3 * LANES / 4) ADD_TILE(LANES);
            else if (real > LANES / 2) ADD_TILE(3 * LANES / 4);
            else if (real > LANES / 4) ADD_TILE(LANES / 2);
            else ADD_TILE(LANES / 4);
#undef ADD_TILE
        }
    }
    return mass;
}
