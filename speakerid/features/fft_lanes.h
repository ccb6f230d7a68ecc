/* Power spectra of up to LANES frames at once, one frame in each vector lane.
 *
 * With frames side by side, every butterfly is plain vector arithmetic and needs no shuffle.
 * A real frame of 2n samples is transformed as n complex points, and then untangled.
 */
#include <stddef.h>
#include <string.h>

#define LANES 16
#define INLINE static inline __attribute__((always_inline))
#define EACH_LANE for (int l = 0; l < LANES; l++)

typedef struct {
    float re[LANES], im[LANES];
} Point;

typedef struct {
    ptrdiff_t length, hop, n;  /* n is half the FFT size, a power of two */
    float preemphasis;
    const float *window;       /* length */
    const float *turns;        /* n pairs: the cosine and sine of -pi k / n */
    const int *reversed;       /* n indices with their bits reversed */
    Point *points;             /* scratch, n + 1 */
    float *frame;              /* scratch, 2n, zero from length on */
} Plan;

INLINE void load(const Plan *plan, const float *restrict samples, int lane) {
    const float *restrict window = plan->window;
    float *restrict frame = plan->frame;
    const float preemphasis = plan->preemphasis;
    frame[0] = window[0] * (samples[0] - preemphasis * samples[0]);
    for (ptrdiff_t i = 1; i < plan->length; i++)
        frame[i] = window[i] * (samples[i] - preemphasis * samples[i - 1]);
    for (ptrdiff_t i = 0; 2 * i < plan->length; i++) {
        Point *point = plan->points + plan->reversed[i];
        point->re[lane] = frame[2 * i];
        point->im[lane] = frame[2 * i + 1];
    }
}

INLINE void butterfly(Point *restrict a, Point *restrict b, float cosine, float sine) {
    EACH_LANE {
        const float re = cosine * b->re[l] - sine * b->im[l];
        const float im = cosine * b->im[l] + sine * b->re[l];
        b->re[l] = a->re[l] - re;
        b->im[l] = a->im[l] - im;
        a->re[l] += re;
        a->im[l] += im;
    }
}

/* Replace the real parts of points k and n - k with the power of those two bins. */
INLINE void untangle(Point *restrict a, Point *restrict b, float cosine, float sine) {
    EACH_LANE {
        const float even_re = a->re[l] + b->re[l], even_im = a->im[l] - b->im[l];
        const float odd_re = a->im[l] + b->im[l], odd_im = b->re[l] - a->re[l];
        const float re = cosine * odd_re - sine * odd_im, im = cosine * odd_im + sine * odd_re;
        a->re[l] = 0.25f * ((even_re + re) * (even_re + re) + (even_im + im) * (even_im + im));
        b->re[l] = 0.25f * ((even_re - re) * (even_re - re) + (even_im - im) * (even_im - im));
    }
}

INLINE void transform(const Plan *plan, const float *samples, int frames, float *restrict power) {
    const ptrdiff_t n = plan->n;
    const float *turns = plan->turns;
    Point *points = plan->points;

    memset(points, 0, n * sizeof(Point));
    for (int lane = 0; lane < frames; lane++) load(plan, samples + lane * plan->hop, lane);

    for (ptrdiff_t span = 1; span < n; span *= 2)
        for (ptrdiff_t j = 0, k = 0; j < span; j++, k += n / span)
            for (ptrdiff_t i = j; i < n; i += 2 * span)
                butterfly(points + i, points + i + span, turns[2 * k], turns[2 * k + 1]);

    /* Bins 0 and n / 2 are their own partners, so each is paired with a copy. */
    Point middle = points[n / 2];
    points[n] = points[0];
    for (ptrdiff_t k = 0; k < n / 2; k++)
        untangle(points + k, points + n - k, turns[2 * k], turns[2 * k + 1]);
    untangle(points + n / 2, &middle, 0.0f, -1.0f);

    for (int lane = 0; lane < frames; lane++)
        for (ptrdiff_t k = 0; k <= n; k++) power[lane * (n + 1) + k] = points[k].re[lane];
}

typedef void (*Transform)(const Plan *plan, const float *samples, int frames, float *power);

#define COMPILE(name) \
    static void name(const Plan *plan, const float *samples, int frames, float *power) { \
        transform(plan, samples, frames, power); \
    }

COMPILE(transform_baseline)
#if defined(__x86_64__) && !defined(_WIN32)
__attribute__((target("avx2,fma"))) COMPILE(transform_avx2)
__attribute__((target("avx512f,fma"))) COMPILE(transform_avx512)
#endif

static Transform fastest_transform(void) {
#if defined(__x86_64__) && !defined(_WIN32)
    if (__builtin_cpu_supports("avx512f")) return transform_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return transform_avx2;
#endif
    return transform_baseline;
}
