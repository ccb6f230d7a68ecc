/* Loops over rows of eight, four or one bit a value, which are widened only in registers.
 * Each row is summed in the same order, whichever rows are beside it. */

#define TILE_ROWS 4

INLINE Ints load_bytes(const void *source) {
#if LANES == 16
    return (Ints)_mm512_cvtepi8_epi32(_mm_loadu_si128(source));
#elif LANES == 8
    return (Ints)_mm256_cvtepi8_epi32(_mm_loadl_epi64(source));
#elif defined(X86)
    const __m128i bytes = (__m128i)load_words(source, 1), pairs = _mm_unpacklo_epi8(bytes, bytes);
    return (Ints)_mm_unpacklo_epi16(pairs, pairs) >> 24;
#else
    const int8_t *bytes = source;
    return (Ints){bytes[0], bytes[1], bytes[2], bytes[3]};
#endif
}

INLINE Floats as_floats(Ints x) { return __builtin_convertvector(x, Floats); }

/* Spare places in a tile repeat the last row. */
INLINE ptrdiff_t within(ptrdiff_t place, ptrdiff_t count) {
    return place < count ? place : count - 1;
}

INLINE void product_tile(const int8_t *rows, ptrdiff_t count, ptrdiff_t size, const float *vectors,
                         ptrdiff_t vector_count, const int width, float *products,
                         ptrdiff_t pitch) {
    Floats sums[TILE_ROWS][TILE_VECTORS] = {0};
    const ptrdiff_t whole = size - size % LANES;
    for (ptrdiff_t at = 0; at < whole; at += LANES)
        UNROLL for (int r = 0; r < TILE_ROWS; r++) {
            const Floats row = as_floats(load_bytes(rows + within(r, count) * size + at));
            UNROLL for (int v = 0; v < width; v++)
                sums[r][v] += row * load(vectors + within(v, vector_count) * size + at);
        }
    UNROLL for (int r = 0; r < TILE_ROWS; r++)
        UNROLL for (int v = 0; v < width; v++)
            if (r < count && v < vector_count) products[v * pitch + r] = total(sums[r][v]);
}

KERNEL void byte_products(const int8_t *rows, ptrdiff_t count, ptrdiff_t size, const float *vectors,
                          ptrdiff_t vector_count, float *products) {
    for (ptrdiff_t v = 0; v < vector_count; v += TILE_VECTORS)
        for (ptrdiff_t r = 0; r < count; r += TILE_ROWS) {
            const int8_t *tile = rows + r * size;
            const float *some = vectors + v * size;
            float *target = products + v * count + r;
            if (v + 1 == vector_count)
                product_tile(tile, count - r, size, some, 1, 1, target, count);
            else
                product_tile(tile, count - r, size, some, vector_count - v, TILE_VECTORS, target,
                             count);
        }
    for (ptrdiff_t at = size - size % LANES; at < size; at++)
        for (ptrdiff_t v = 0; v < vector_count; v++)
            for (ptrdiff_t r = 0; r < count; r++)
                products[v * count + r] += rows[r * size + at] * vectors[v * size + at];
}

KERNEL void add_byte_rows(const float *weights, const int8_t *rows, ptrdiff_t count, ptrdiff_t size,
                          float *sum) {
    const ptrdiff_t whole = size - size % LANES;
    for (ptrdiff_t first = 0; first < count; first += TILE_ROWS) {
        float own[TILE_ROWS];
        UNROLL for (int r = 0; r < TILE_ROWS; r++) own[r] = first + r < count ? weights[first + r] : 0;
        for (ptrdiff_t at = 0; at < whole; at += LANES) {
            Floats part = load(sum + at);
            UNROLL for (int r = 0; r < TILE_ROWS; r++)
                part += own[r] * as_floats(load_bytes(rows + within(first + r, count) * size + at));
            store(sum + at, part);
        }
    }
    for (ptrdiff_t at = whole; at < size; at++)
        for (ptrdiff_t r = 0; r < count; r++) sum[at] += weights[r] * rows[r * size + at];
}

KERNEL float nibble_cosine(const uint8_t *packed, const float *vector, ptrdiff_t size) {
    const ptrdiff_t bytes = (size + 1) / 2;
    Floats products = {0}, squares = {0};
    ptrdiff_t at = 0;
    for (; at + LANES <= size / 2; at += LANES) {
        const Ints both = load_bytes(packed + at);
        const Floats low = as_floats(both & 15) - 7.5f, high = as_floats(both >> 4 & 15) - 7.5f;
        products += low * load(vector + at) + high * load(vector + bytes + at);
        squares += low * low + high * high;
    }
    float product = total(products), square = total(squares);
    for (; at < bytes; at++)
        for (ptrdiff_t half = 0; half < 2 && half * bytes + at < size; half++) {
            const float value = (packed[at] >> 4 * half & 15) - 7.5f;
            product += value * vector[half * bytes + at];
            square += value * value;
        }
    return product / sqrtf(square);
}

KERNEL void add_differing_bits(const uint64_t *words, ptrdiff_t count, uint64_t own,
                               uint32_t *distances) {
    _Pragma("GCC unroll 4") for (ptrdiff_t at = 0; at < count; at++)
        distances[at] += __builtin_popcountll(words[at] ^ own);
}
