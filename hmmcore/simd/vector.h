/* Vector types, and the few operations that C's operators do not give. Include baseline.h, avx2.h
 * or avx512.h first. */
#include <math.h>
#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#ifdef TARGET
#define KERNEL static __attribute__((target(TARGET)))
#else
#define KERNEL static
#endif
#define INLINE KERNEL inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

/* Vectors that a loop works on together. There are 32 registers with AVX-512 or NEON, else 16. */
#if LANES == 16 || defined(__aarch64__)
#define TILE_VECTORS 4
#else
#define TILE_VECTORS 2
#endif

#define HALF (LANES / 2)
typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));
typedef double Doubles __attribute__((vector_size(4 * LANES)));
typedef int64_t Longs __attribute__((vector_size(4 * LANES)));
typedef int32_t HalfInts __attribute__((vector_size(2 * LANES)));
/* As many doubles as Floats has floats. */
typedef struct {
    Doubles low, high;
} Wide;

#if LANES == 16
#define X86(operation) _mm512_##operation
#define ZIP_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define ZIP_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#define ONE_UP 7, 8, 9, 10, 11, 12, 13, 14
#define ONE_DOWN 1, 2, 3, 4, 5, 6, 7, 8
#define IOTA {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
#elif LANES == 8
#define X86(operation) _mm256_##operation
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#define ONE_UP 3, 4, 5, 6
#define ONE_DOWN 1, 2, 3, 4
#define IOTA {0, 1, 2, 3, 4, 5, 6, 7}
#else
#ifdef __x86_64__
#define X86(operation) _mm_##operation
#endif
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#define ONE_UP 1, 2
#define ONE_DOWN 1, 2
#define IOTA {0, 1, 2, 3}
#endif

#ifdef __clang__
#define SHUFFLE(Order, a, b, order) __builtin_shufflevector(a, b, order)
#else
#define SHUFFLE(Order, a, b, order) __builtin_shuffle(a, b, (Order){order})
#endif

INLINE Ints splat_int(int value) { return value + (Ints){0}; }
INLINE Floats splat(float value) { return value - (Floats){0}; }
INLINE Doubles splat_double(double value) { return value - (Doubles){0}; }

INLINE Floats load(const void *source) {
    Floats values;
    memcpy(&values, source, sizeof values);
    return values;
}
INLINE Doubles load_doubles(const void *source) {
    Doubles values;
    memcpy(&values, source, sizeof values);
    return values;
}
INLINE void store(void *target, Floats x) { memcpy(target, &x, sizeof x); }
INLINE void store_doubles(double *target, Doubles x) { memcpy(target, &x, sizeof x); }

/* The first `words` (at least one) 32-bit words, then zeros. Touches no memory beyond them. */
INLINE Floats load_words(const void *source, int words) {
#if LANES == 16
    return _mm512_maskz_loadu_ps(words >= LANES ? 0xFFFF : (1 << words) - 1, source);
#elif LANES == 8
    return _mm256_maskload_ps(source, (__m256i)((Ints)IOTA < words));
#else
    if (words >= LANES) return load(source);
    float a, b = 0, c = 0;
    memcpy(&a, source, 4);
    if (words > 1) memcpy(&b, (const char *)source + 4, 4);
    if (words > 2) memcpy(&c, (const char *)source + 8, 4);
    return (Floats){a, b, c, 0};
#endif
}

/* log2(LANES) perfect shuffles transpose a square. */
INLINE void transpose_square(Floats square[LANES]) {
    Floats zipped[LANES];
    UNROLL for (int pass = 0; pass < __builtin_ctz(LANES); pass++) {
        UNROLL for (int i = 0; i < HALF; i++) {
            zipped[2 * i] = SHUFFLE(Ints, square[i], square[i + HALF], ZIP_LOW);
            zipped[2 * i + 1] = SHUFFLE(Ints, square[i], square[i + HALF], ZIP_HIGH);
        }
        UNROLL for (int i = 0; i < LANES; i++) square[i] = zipped[i];
    }
}

/* Each lane of x takes the value of the one below it, or above it, in a longer vector. */
INLINE Doubles shifted_up(Doubles below, Doubles x) { return SHUFFLE(Longs, below, x, ONE_UP); }
INLINE Doubles shifted_down(Doubles x, Doubles above) { return SHUFFLE(Longs, x, above, ONE_DOWN); }

INLINE Floats choose(Ints mask, Floats yes, Floats no) {
    return (Floats)((mask & (Ints)yes) | (~mask & (Ints)no));
}
INLINE Doubles choose_doubles(Longs mask, Doubles yes, Doubles no) {
    return (Doubles)((mask & (Longs)yes) | (~mask & (Longs)no));
}

/* Each of these gives `b` when `a` is NaN. */
#ifdef X86
INLINE Floats larger(Floats a, Floats b) { return X86(max_ps)(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return X86(min_ps)(a, b); }
INLINE Doubles larger_doubles(Doubles a, Doubles b) { return X86(max_pd)(a, b); }
#else
INLINE Floats larger(Floats a, Floats b) { return choose(a > b, a, b); }
INLINE Floats smaller(Floats a, Floats b) { return choose(a < b, a, b); }
INLINE Doubles larger_doubles(Doubles a, Doubles b) { return choose_doubles(a > b, a, b); }
#endif

INLINE Floats magnitude(Floats x) { return (Floats)((Ints)x & INT32_MAX); }

INLINE Floats square_root(Floats x) {
#ifdef X86
    return X86(sqrt_ps)(x);
#else
    return (Floats){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
#endif
}

/* Bit i is set where a[i] > b[i]. */
INLINE unsigned lanes_above(Floats a, Floats b) {
#if LANES == 16
    return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
#elif defined(X86)
    return X86(movemask_ps)((Floats)(a > b));
#else
    Ints bits = (a > b) & (Ints){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

INLINE Wide widen(Floats x) {
#if LANES == 16
    return (Wide){_mm512_cvtps_pd(_mm512_castps512_ps256(x)),
                  _mm512_cvtps_pd(_mm512_extractf32x8_ps(x, 1))};
#elif LANES == 8
    return (Wide){_mm256_cvtps_pd(_mm256_castps256_ps128(x)),
                  _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))};
#elif defined(X86)
    return (Wide){_mm_cvtps_pd(x), _mm_cvtps_pd(_mm_movehl_ps(x, x))};
#else
    return (Wide){{x[0], x[1]}, {x[2], x[3]}};
#endif
}

INLINE Floats narrow(Wide x) {
#if LANES == 16
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(x.low)),
                              _mm512_cvtpd_ps(x.high), 1);
#elif LANES == 8
    return _mm256_set_m128(_mm256_cvtpd_ps(x.high), _mm256_cvtpd_ps(x.low));
#elif defined(X86)
    return _mm_movelh_ps(_mm_cvtpd_ps(x.low), _mm_cvtpd_ps(x.high));
#else
    return (Floats){x.low[0], x.low[1], x.high[0], x.high[1]};
#endif
}

/* Into the low lanes. The others are zero. */
INLINE Floats narrow_half(Doubles x) {
#if LANES == 16
    return _mm512_zextps256_ps512(_mm512_cvtpd_ps(x));
#elif LANES == 8
    return _mm256_zextps128_ps256(_mm256_cvtpd_ps(x));
#else
    return narrow((Wide){x, {0}});
#endif
}

INLINE Doubles load_as_doubles(const float *source) {
#if LANES == 16
    return _mm512_cvtps_pd(_mm256_loadu_ps(source));
#elif LANES == 8
    return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
    return widen(load(source)).low;
#endif
}

INLINE void store_as_ints(int *target, Doubles x) {
    HalfInts whole = __builtin_convertvector(x, HalfInts);
    memcpy(target, &whole, sizeof whole);
}

INLINE Wide splat_wide(double value) { return (Wide){splat_double(value), splat_double(value)}; }
INLINE Wide load_wide(const double *source) {
    return (Wide){load_doubles(source), load_doubles(source + HALF)};
}
INLINE void store_wide(double *target, Wide x) {
    store_doubles(target, x.low);
    store_doubles(target + HALF, x.high);
}
INLINE Wide plus(Wide a, Wide b) { return (Wide){a.low + b.low, a.high + b.high}; }
INLINE Wide minus(Wide a, Wide b) { return (Wide){a.low - b.low, a.high - b.high}; }
INLINE Wide times(Wide a, Wide b) { return (Wide){a.low * b.low, a.high * b.high}; }
INLINE Wide larger_wide(Wide a, Wide b) {
    return (Wide){larger_doubles(a.low, b.low), larger_doubles(a.high, b.high)};
}
INLINE void add_to(double *target, Floats x) {
    store_wide(target, plus(load_wide(target), widen(x)));
}

INLINE double lane_sum(Wide x) {
    Doubles both = x.low + x.high;
#if LANES == 16
    return _mm512_reduce_add_pd(both);
#elif LANES == 8
    return (both[0] + both[2]) + (both[1] + both[3]);
#else
    return both[0] + both[1];
#endif
}

INLINE double lane_max(Wide x) {
    Doubles both = larger_doubles(x.low, x.high);
#if LANES == 16
    return _mm512_reduce_max_pd(both);
#else
    double top = both[0];
    for (int lane = 1; lane < HALF; lane++) top = both[lane] > top ? both[lane] : top;
    return top;
#endif
}
