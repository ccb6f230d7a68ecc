/* The vector inner loops, as a table of functions for each instruction set.
 *
 * Logarithms are to base 2. Buffers are padded to multiples of PAD, so no loop has a scalar tail.
 * A block of up to BLOCK frames is laid out in one of two ways:
 *   by frame:  a row for each frame, `width` values long;
 *   by series: a row for each feature, Gaussian or state, PITCH values long.
 */
#ifndef HMMCORE_KERNELS_H
#define HMMCORE_KERNELS_H

#include <stddef.h>

enum {
    PAD = 16, /* floats in the widest vector */
    BLOCK = 256,
    PITCH = BLOCK + PAD, /* not a power of two, so that rows fall in different cache sets */
    FEW_STATES = 8,      /* a step between any two of this many states fits in registers */
    ARRIVALS = 3 * PAD   /* that a chain records for each frame */
};

/* A message of probabilities that has shrunk by this factor is multiplied by it, which is exact. */
#define RESCALE 0x1p200
#define RESCALE_BITS 200
/* Underflow takes from a message at most 2^-125 of its step's largest prior. That is harmless,
 * whatever follows, if every prior of the next step is above this share of that one. */
#define SAFE_SHARE 0x1p-90

/* Densities saturate at this log value, so an outlier cannot turn into infinity and then NaN. */
#define LOWEST_SCORE (-1e30f)
/* Standardised frames saturate here, so that sums of their squares fit in a float. */
#define FARTHEST 1e15f
/* Rounding a frame to float moves it by about shift * 1e-7 of a Gaussian's standard deviation. */
#define MOST_SHIFT 1024.0f

/* A transition matrix as the bands that reach each group of PAD states. Group g has bands first[g]
 * to first[g + 1]. In band k, state j hears with the log weight weights[PAD * k + j % PAD] from
 * state j + offsets[k] if bands are diagonals, and otherwise from state offsets[k]. A message must
 * be readable for PAD values beyond either end.
 *
 * Two kinds of small model are swept in registers. A chain has up to PAD states, and paths that
 * move on by at most one state or by at most two; it has all those diagonals. Any other has up to
 * FEW_STATES, and a band for each and then one of zeros. Its matrix ends with a row of zeros too.
 */
typedef struct {
    ptrdiff_t states;
    int diagonal;
    int paired; /* every group has two bands, as in left-to-right models */
    ptrdiff_t *first;
    ptrdiff_t *offsets;
    double *weights;
} Bands;

/* A recursion on its way through a block, forwards or backwards. The pointers are to the rows of
 * its next frame, and the pitches lead to the frame after. */
typedef struct {
    const Bands *bands;
    const double *matrix; /* the same transitions as probabilities, a padded row for each source */
    const float *emissions;
    double *previous, *priors, *messages;
    /* With a message pitch of 0, `previous` and `messages` take turns and only the last counts. */
    ptrdiff_t pitch, prior_pitch, message_pitch;
    double log_scale; /* of the factors that were taken out of the messages */
    /* If `top` is above 0, it is the last step's largest prior, and a linear step that falls below
     * SAFE_SHARE of it sets `unsafe`. */
    double top;
    int unsafe;
    /* NULL or, for a chain, where each frame records what each band brought to each state. */
    double *arrivals;
} Sweep;

static inline void advance(Sweep *sweep) {
    double *next = sweep->message_pitch ? sweep->messages + sweep->message_pitch : sweep->previous;
    sweep->previous = sweep->messages;
    sweep->messages = next;
    sweep->priors += sweep->prior_pitch;
    sweep->emissions += sweep->pitch;
}

/* A frame's weight in a Gaussian's sums is the product of these rows. The last may be NULL. */
typedef struct {
    const float *shares, *occupancy, *importance;
} Weights;

typedef struct {
    const char *name;

    /* rows = (frames - centre) * scale, by frame, zero-padded. Returns 0 on NaN or infinity. */
    int (*standardise)(const char *frames, ptrdiff_t stride, int is_double, ptrdiff_t count,
                       ptrdiff_t features, const double *centre, const double *scale, float *rows);
    /* rows = (frames - centre) @ matrix, in doubles, and otherwise the same. The matrix is
     * upper-triangular, with padded rows. Scratch is PAD padded rows. */
    int (*whiten)(const char *frames, ptrdiff_t stride, int is_double, ptrdiff_t count,
                  ptrdiff_t features, const double *centre, const double *matrix, double *scratch,
                  float *rows);
    void (*transpose)(const float *source, ptrdiff_t source_pitch, ptrdiff_t rows,
                      ptrdiff_t columns, float *target, ptrdiff_t target_pitch);

    /* Writes a Gaussian's `terms` for standardised frames: a padded row of slopes, then one of
     * shifts. Returns its log density at the mean, or NaN if floats cannot resolve it. */
    double (*pack_gaussian)(const double *mean, const double *covar, ptrdiff_t features,
                            const double *centre, const double *scale, float *terms);
    /* scores = peak - sum((x * slope - shift)^2), by series. */
    void (*score_gaussians)(const float *terms, const float *peaks, ptrdiff_t gaussians,
                            const float *series, ptrdiff_t features, ptrdiff_t count,
                            float *scores);
    /* total = log sum exp of the scores. With `keep_shares`, scores become their posteriors. */
    void (*mix)(float *scores, ptrdiff_t gaussians, ptrdiff_t count, int keep_shares, float *total);
    /* The two above in one, when only the total is wanted. */
    void (*score_mixture)(const float *terms, const float *peaks, ptrdiff_t gaussians,
                          const float *series, ptrdiff_t features, ptrdiff_t count, float *scratch,
                          float *total);
    /* `score_gaussians` for one Gaussian, on matrix @ series. The matrix is lower-triangular, of
     * shape (features, features). */
    void (*score_projected)(const float *matrix, const float *terms, float peak,
                            const float *series, ptrdiff_t features, ptrdiff_t count,
                            float *scores);
    /* For each frame, the highest score and the first Gaussian that has it. */
    void (*pick_best)(const float *scores, ptrdiff_t gaussians, ptrdiff_t count, float *best,
                      int *labels);
    /* Adds one Gaussian's first and second moments about its mean, and returns its count. */
    double (*add_moments)(const Weights *weights, ptrdiff_t count, const float *rows,
                          ptrdiff_t features, const float *terms, double *first, double *second);
    /* The same about `centre`, with a padded row of `second` for each feature. Only its lower
     * triangle is whole. Scratch is as large as a block by frame. */
    double (*add_products)(const Weights *weights, ptrdiff_t count, const float *rows,
                           ptrdiff_t features, const float *centre, float *scratch, double *first,
                           double *second);
    double (*sum)(const float *values, ptrdiff_t count);

    /* Subtracts each frame's highest score, which goes to `tops`; then exp, if `linear`. */
    void (*level)(float *scores, ptrdiff_t states, ptrdiff_t count, int linear, float *tops);
    /* One frame of a recursion: prior = transitions applied to previous; message = prior with the
     * emission. In the log-sum, linear and log-max semirings; the first may be given no `prior`,
     * and the last records the offset of the band that won. */
    void (*log_step)(const Bands *bands, const double *previous, const float *emission,
                     double *prior, double *message);
    void (*linear_step)(const double *matrix, ptrdiff_t states, const double *previous,
                        const float *emission, double *prior, double *message);
    void (*max_step)(const Bands *bands, const double *previous, const float *emission,
                     int *offsets, double *message);
    /* `count` of those steps for a small model, in one or two sweeps. */
    void (*log_sweep)(Sweep *sweeps, int ways, ptrdiff_t count);
    void (*linear_sweep)(Sweep *sweeps, int ways, ptrdiff_t count);
    void (*max_sweep)(Sweep *sweep, ptrdiff_t count, int *offsets);
    /* A chain's posteriors, by frame, from the arrivals of a block's forward sweep. `carried` has
     * those of the last frame, and is left with those of the frame before the first. Adds to `uses`
     * as `log_transitions` does. */
    void (*chain_posteriors)(const Bands *forward, const double *arrivals, ptrdiff_t count,
                             double *carried, float *posteriors, double *uses);
    /* posteriors = alpha * beta, normalised in each frame; all by frame. */
    void (*log_posteriors)(const double *alpha, const double *beta, ptrdiff_t states,
                           ptrdiff_t count, float *posteriors);
    void (*linear_posteriors)(const double *alpha, const double *beta, ptrdiff_t states,
                              ptrdiff_t count, float *posteriors);
    /* Adds the expected use of each transition, laid out like the backward weights. Row t of
     * `later` is the backward message that beta's row t was made from. The linear form leaves out
     * the factor of the transition's own probability, and overwrites beta. */
    void (*log_transitions)(const Bands *backward, const float *posteriors, const double *beta,
                            const double *later, ptrdiff_t count, double *uses);
    void (*linear_transitions)(ptrdiff_t states, const float *posteriors, double *beta,
                               const double *later, ptrdiff_t count, double *uses);
} Kernels;

static inline ptrdiff_t padded(ptrdiff_t count) { return (count + PAD - 1) & -(ptrdiff_t)PAD; }

/* The tables that this CPU can run, slowest first; NULL past the last. */
const Kernels *supported_kernels(int index);

#endif
