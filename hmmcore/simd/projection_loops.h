/* Frames times a lower-triangular matrix, which makes a full covariance a diagonal one. The frames
 * are in the lanes. */

#define TILE_ROWS 4

/* Adds the squares of `rows` projected features, from `first` on, to `cost`. */
INLINE void add_projected_rows(const float *matrix, const float *terms, const float *series,
                               ptrdiff_t features, ptrdiff_t first, const int rows,
                               const int vectors, Floats *cost) {
    Floats y[TILE_ROWS][TILE_VECTORS] = {0}, x[TILE_VECTORS];
    matrix += first * features;
#define ADD_COLUMN(d, from)                                                                        \
    {                                                                                              \
        UNROLL for (int v = 0; v < vectors; v++) x[v] = load(series + (d) * PITCH + v * LANES);    \
        UNROLL for (int r = from; r < rows; r++)                                                   \
            UNROLL for (int v = 0; v < vectors; v++) y[r][v] += x[v] * matrix[r * features + (d)]; \
    }
    for (ptrdiff_t d = 0; d < first; d++) ADD_COLUMN(d, 0)
    UNROLL for (int c = 0; c < rows; c++) ADD_COLUMN(first + c, c)
#undef ADD_COLUMN
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int v = 0; v < vectors; v++) {
            Floats z = y[r][v] * terms[first + r] - terms[padded(features) + first + r];
            cost[v] += z * z;
        }
}

INLINE void score_projected_tile(const float *matrix, const float *terms, float peak,
                                 const float *series, ptrdiff_t features, const int vectors,
                                 float *scores) {
    Floats cost[TILE_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) cost[v] = splat(-peak);
#define ADD(first, rows)                                                                           \
    add_projected_rows(matrix, terms, series, features, first, rows, vectors, cost)
    /* The odd rows go first, where they are shortest. */
    const ptrdiff_t odd = features % TILE_ROWS;
    if (odd == 1) ADD(0, 1);
    else if (odd == 2) ADD(0, 2);
    else if (odd == 3) ADD(0, 3);
    for (ptrdiff_t first = odd; first < features; first += TILE_ROWS) ADD(first, TILE_ROWS);
#undef ADD
    UNROLL for (int v = 0; v < vectors; v++)
        store(scores + v * LANES, larger(-cost[v], splat(LOWEST_SCORE)));
}

KERNEL void score_projected(const float *matrix, const float *terms, float peak,
                            const float *series, ptrdiff_t features, ptrdiff_t count,
                            float *scores) {
    ptrdiff_t t = 0;
    for (; count - t > (TILE_VECTORS - 1) * LANES; t += TILE_VECTORS * LANES)
        score_projected_tile(matrix, terms, peak, series + t, features, TILE_VECTORS, scores + t);
    for (; t < count; t += LANES)
        score_projected_tile(matrix, terms, peak, series + t, features, 1, scores + t);
}
