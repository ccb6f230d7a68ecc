/* Moving frames into a block, and between its two layouts. */

INLINE Floats saturate(Floats x) { return smaller(larger(x, splat(-FARTHEST)), splat(FARTHEST)); }

INLINE Wide load_features(const void *values, int is_double, ptrdiff_t first, ptrdiff_t features) {
    const char *frame = values;
    int left = features - first < LANES ? (int)(features - first) : LANES;
    if (!is_double) return widen(load_words(frame + 4 * first, left));
    Wide x = {(Doubles)load_words(frame + 8 * first, 2 * left), {0}};
    if (left > HALF) x.high = (Doubles)load_words(frame + 8 * (first + HALF), 2 * (left - HALF));
    return x;
}

INLINE int standardise_rows(const char *frames, ptrdiff_t stride, const int is_double,
                            ptrdiff_t count, ptrdiff_t features, const double *restrict centre,
                            const double *restrict scale, float *restrict rows) {
    const ptrdiff_t width = padded(features), ahead = 16 * stride;
    Longs faults = {0};
    for (ptrdiff_t t = 0; t < count; t++, frames += stride, rows += width) {
        ptrdiff_t d = 0;
        do {
            uintptr_t coming = (uintptr_t)frames + ahead + (is_double ? 8 : 4) * d;
            __builtin_prefetch((const void *)coming);
            if (is_double && features > HALF) __builtin_prefetch((const void *)(coming + 64));
            Wide x = load_features(frames, is_double, d, features);
            faults |= (Longs)(x.low - x.low); /* zero if all are finite */
            if (features > HALF) faults |= (Longs)(x.high - x.high);
            x = times(minus(x, load_wide(centre + d)), load_wide(scale + d));
            store(rows + d, saturate(narrow(features > HALF ? x : (Wide){x.low, {0}})));
        } while ((d += LANES) < features);
        for (; d < width; d += LANES) store(rows + d, splat(0));
    }
    memset(rows, 0, (padded(count) - count) * width * sizeof(float));
    return lane_sum((Wide){(Doubles)faults, {0}}) == 0;
}

/* Each branch is compiled knowing its case, which removes the others' work from its loop. */
KERNEL int standardise(const char *frames, ptrdiff_t stride, int is_double, ptrdiff_t count,
                       ptrdiff_t features, const double *centre, const double *scale, float *rows) {
#define AS(wide) standardise_rows(frames, stride, wide, count, features, centre, scale, rows)
    if (features > 0 && features <= HALF) return is_double ? AS(1) : AS(0);
    return is_double ? AS(1) : AS(0);
#undef AS
}

#define TILE_FRAMES (2 * TILE_VECTORS)

/* The LANES features from `first` on, for a tile of frames. The matrix's zeros are skipped. */
INLINE void whiten_tile(const double *deviations, const double *matrix, ptrdiff_t features,
                        ptrdiff_t first, float *rows) {
    const ptrdiff_t width = padded(features);
    Wide sums[TILE_FRAMES] = {0};
    ptrdiff_t d = 0;
    for (; d < first + HALF && d < features; d++) {
        const Wide column = load_wide(matrix + d * width + first);
        UNROLL for (int t = 0; t < TILE_FRAMES; t++)
            sums[t] = plus(sums[t], times(column, splat_wide(deviations[t * width + d])));
    }
    for (; d < first + LANES && d < features; d++) {
        const Doubles column = load_doubles(matrix + d * width + first + HALF);
        UNROLL for (int t = 0; t < TILE_FRAMES; t++)
            sums[t].high += column * deviations[t * width + d];
    }
    UNROLL for (int t = 0; t < TILE_FRAMES; t++)
        store(rows + t * width + first, saturate(narrow(sums[t])));
}

KERNEL int whiten(const char *frames, ptrdiff_t stride, int is_double, ptrdiff_t count,
                  ptrdiff_t features, const double *centre, const double *matrix, double *scratch,
                  float *rows) {
    const ptrdiff_t width = padded(features);
    Longs faults = {0};
    for (ptrdiff_t start = 0; start < padded(count); start += TILE_FRAMES) {
        for (ptrdiff_t t = 0; t < TILE_FRAMES; t++) {
            const char *frame = frames + (start + t < count ? start + t : 0) * stride;
            for (ptrdiff_t d = 0; d < features; d += LANES) {
                __builtin_prefetch((const void *)((uintptr_t)frame + 16 * stride + 8 * d));
                Wide x = load_features(frame, is_double, d, features);
                faults |= (Longs)(x.low - x.low) | (Longs)(x.high - x.high);
                store_wide(scratch + t * width + d, minus(x, load_wide(centre + d)));
            }
        }
        for (ptrdiff_t first = 0; first < features; first += LANES)
            whiten_tile(scratch, matrix, features, first, rows + start * width);
    }
    return lane_sum((Wide){(Doubles)faults, {0}}) == 0;
}

KERNEL void transpose(const float *source, ptrdiff_t source_pitch, ptrdiff_t rows,
                      ptrdiff_t columns, float *target, ptrdiff_t target_pitch) {
    for (ptrdiff_t row = 0; row < rows; row += LANES)
        for (ptrdiff_t column = 0; column < columns; column += LANES) {
            Floats tile[LANES];
            UNROLL for (int i = 0; i < LANES; i++)
                tile[i] = load(source + (row + i) * source_pitch + column);
            transpose_square(tile);
            UNROLL for (int i = 0; i < LANES; i++)
                store(target + (column + i) * target_pitch + row, tile[i]);
        }
}

KERNEL double sum(const float *values, ptrdiff_t count) {
    Wide total = splat_wide(0);
    for (ptrdiff_t t = 0; t < count; t += LANES)
        total = plus(total, widen(load_words(values + t, (int)(count - t))));
    return lane_sum(total);
}
