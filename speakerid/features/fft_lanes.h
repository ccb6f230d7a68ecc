/* Power spectra of LANES frames at once, one frame in each vector lane.
 *
 * With frames side by side, every butterfly is plain vector arithmetic and needs no shuffle.
 * A real frame of 2n samples is transformed as n complex points, and then untangled.
 */
#include "fft_plan.h"
#include "vector.h"

typedef struct {
    Floats re, im;
} Point;

/* Stages of butterflies that a pass over the points makes while they are in registers. */
#define MOST_STAGES (TILE_VECTORS == 4 ? 3 : 2)

/* Samples `first` to `first + size` of every frame. Spare lanes repeat the last frame. */
INLINE void load_square(const Plan *plan, const float *samples, ptrdiff_t frames, ptrdiff_t first,
                        const int size, Floats *before) {
    Point *const points = plan->scratch;
    const float *const window = plan->window + first, preemphasis = plan->preemphasis;
    const int *const places = plan->reversed + first / 2;
    Floats x[LANES];
    samples += first;
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        x[lane] = size == LANES ? load(samples) : load_words(samples, size);
        if (lane + 1 < frames) samples += plan->hop;
    }
    transpose_square(x);
    if (first == 0) *before = x[0];
    UNROLL for (int i = 0; i < LANES; i += 2) {
        if (i >= size) break;
        Point *point = points + places[i / 2];
        point->re = window[i] * (x[i] - preemphasis * *before);
        point->im = i + 1 < size ? window[i + 1] * (x[i + 1] - preemphasis * x[i]) : splat(0);
        *before = x[i + 1];
    }
}

INLINE void load_frames(const Plan *plan, const float *samples, ptrdiff_t frames) {
    Point *const points = plan->scratch;
    Floats before = splat(0);
    ptrdiff_t first = 0;
    for (; first + LANES <= plan->length; first += LANES)
        load_square(plan, samples, frames, first, LANES, &before);
    if (first < plan->length)
        load_square(plan, samples, frames, first, (int)(plan->length - first), &before);
    for (ptrdiff_t i = (plan->length + 1) / 2; i < plan->n; i++)
        points[plan->reversed[i]] = (Point){splat(0), splat(0)};
}

/* a, b = a + turned, a - turned. */
INLINE void cross(Point *a, Point *b, Point turned) {
    *b = (Point){a->re - turned.re, a->im - turned.im};
    *a = (Point){a->re + turned.re, a->im + turned.im};
}

/* The same for b times a turn, in six multiply-adds. */
INLINE void butterfly(Point *a, Point *b, const float *turn) {
    const Point sum = {a->re + turn[0] * b->re - turn[1] * b->im,
                       a->im + turn[0] * b->im + turn[1] * b->re};
    *b = (Point){2.0f * a->re - sum.re, 2.0f * a->im - sum.im};
    *a = sum;
}

/* Joins transforms of `span` points into ones of span << stages. When the span is 1, most turns
 * are by nothing or by a right angle, and need no product. */
INLINE void join(const Plan *plan, const ptrdiff_t span, const int stages, const int opening) {
    Point *const points = plan->scratch;
    const float *const turns = plan->turns;
    const ptrdiff_t n = plan->n, step = n / span;
    for (ptrdiff_t first = 0; first < n; first += span << stages)
        for (ptrdiff_t j = 0; j < span; j++) {
            Point x[1 << MOST_STAGES], *const group = points + first + j;
            UNROLL for (int i = 0; i < 1 << stages; i++) x[i] = group[i * span];
            UNROLL for (int stage = 0; stage < stages; stage++)
                UNROLL for (int i = 0; i < 1 << stages; i++) {
                    const int gap = 1 << stage, place = i % gap;
                    if (i & gap) continue;
                    Point *a = x + i, *b = a + gap;
                    if (opening && place == 0) cross(a, b, *b);
                    else if (opening && 2 * place == gap) cross(a, b, (Point){b->im, -b->re});
                    else butterfly(a, b, turns + 2 * ((j * step + place * n) >> stage));
                }
            UNROLL for (int i = 0; i < 1 << stages; i++) group[i * span] = x[i];
        }
}

/* Replaces the real parts of points k and n - k with the power of those two bins. */
INLINE void untangle(Point *a, Point *b, const float *turn) {
    const Point odd = {a->im + b->im, b->re - a->re};
    Point low = {a->re + b->re, a->im - b->im}, high = odd;
    butterfly(&low, &high, turn);
    b->re = 0.25f * (high.re * high.re + high.im * high.im);
    a->re = 0.25f * (low.re * low.re + low.im * low.im);
}

INLINE void transform(const Plan *plan) {
    Point *const points = plan->scratch;
    const ptrdiff_t n = plan->n;
    ptrdiff_t span = 1;
    if (n >= 1 << MOST_STAGES) join(plan, 1, MOST_STAGES, 1), span <<= MOST_STAGES;
    /* Four stages left make two middling passes, not a full one and a thin one. */
    for (; n >= span << MOST_STAGES && n != span << 4; span <<= MOST_STAGES)
        join(plan, span, MOST_STAGES, 0);
    for (; n >= span << 2; span <<= 2) join(plan, span, 2, 0);
    if (n > span) join(plan, span, 1, 0);

    points[n] = points[0]; /* bin 0 is its own partner, and gives bin n too */
    for (ptrdiff_t k = 0; k <= n / 2; k++)
        untangle(points + k, points + n - k, plan->turns + 2 * k);
}

INLINE void store_frames(const Plan *plan, ptrdiff_t frames, float *power) {
    const Point *const points = plan->scratch;
    const ptrdiff_t bins = plan->n + 1;
    ptrdiff_t k = 0;
    for (; k + LANES <= bins; k += LANES) {
        Floats x[LANES];
        UNROLL for (int i = 0; i < LANES; i++) x[i] = points[k + i].re;
        transpose_square(x);
        UNROLL for (int lane = 0; lane < LANES; lane++)
            if (lane < frames) store(power + lane * bins + k, x[lane]);
    }
    for (; k < bins; k++)
        for (ptrdiff_t lane = 0; lane < frames; lane++) power[lane * bins + k] = points[k].re[lane];
}

KERNEL void fill(const Plan *shared, const float *samples, ptrdiff_t frames, float *power) {
    const Plan plan = *shared; /* a copy, which the stores cannot alias */
    for (ptrdiff_t first = 0; first < frames; first += LANES) {
        const ptrdiff_t count = frames - first < LANES ? frames - first : LANES;
        load_frames(&plan, samples + first * plan.hop, count);
        transform(&plan);
        store_frames(&plan, count, power + first * (plan.n + 1));
    }
}

const Transform FOR_THIS_SET(transform) = {NAME, fill};
