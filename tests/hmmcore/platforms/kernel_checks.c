/* Checks every kernel against scalar arithmetic in doubles, where there is no Python to do it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

enum { MOST = 48 }; /* features, Gaussians or states */

static const Kernels *kernels;
static long checks, failures;

#define EXPECT(got, wanted, tolerance) expect(got, wanted, tolerance, #got, __LINE__)
#define FOR(index, count) for (int index = 0; index < (count); index++)

static void expect(double got, double wanted, double tolerance, const char *what, int line) {
    checks++;
    if (got == wanted || (isfinite(wanted) && fabs(got - wanted) <= tolerance * (1 + fabs(wanted))))
        return;
    if (failures++ < 20)
        printf("%s, line %d: %s is %.9g, not %.9g\n", kernels->name, line, what, got, wanted);
}

static double uniform(double low, double high) { return low + (high - low) * rand() / RAND_MAX; }

static void check_mixture(int features, int gaussians, int count, int is_double) {
    static double doubles[BLOCK * MOST], mean[MOST][MOST], covar[MOST][MOST], exact[MOST][BLOCK];
    static float floats[BLOCK * MOST], rows[BLOCK * MOST], series[MOST * PITCH];
    static float terms[2 * MOST * MOST], scores[MOST * PITCH], scratch[MOST * PITCH];
    float peaks[MOST], total[BLOCK], fused[BLOCK], best[BLOCK], occupancy[BLOCK] = {0};
    double centre[MOST] = {0}, scale[MOST] = {0}, summed = 0;
    int labels[BLOCK], width = padded(features);
    const char *frames = is_double ? (char *)doubles : (char *)floats;
    const ptrdiff_t stride = features * (is_double ? 8 : 4);

    FOR(d, features) centre[d] = 100, scale[d] = 2;
    FOR(i, count * features) doubles[i] = floats[i] = uniform(99, 101);
    EXPECT(kernels->standardise(frames, stride, is_double, count, features, centre, scale, rows), 1,
           0);
    kernels->transpose(rows, width, count, features, series, PITCH);
    FOR(g, gaussians) {
        FOR(d, features) mean[g][d] = uniform(99.5, 100.5), covar[g][d] = uniform(0.5, 2);
        peaks[g] = kernels->pack_gaussian(mean[g], covar[g], features, centre, scale,
                                          terms + 2 * g * width);
    }
    kernels->score_gaussians(terms, peaks, gaussians, series, features, count, scores);
    FOR(g, gaussians)
        FOR(t, count) {
            double nats = 0;
            FOR(d, features) {
                double gap = doubles[t * features + d] - mean[g][d];
                nats -= (gap * gap / covar[g][d] + log(2 * M_PI * covar[g][d] * 4)) / 2;
            }
            EXPECT(scores[g * PITCH + t], exact[g][t] = nats / M_LN2, 1e-6);
        }
    kernels->pick_best(scores, gaussians, count, best, labels);
    FOR(t, count)
        FOR(g, gaussians) EXPECT(fmax(best[t], scores[g * PITCH + t]), best[t], 0);
    FOR(t, count) EXPECT(scores[labels[t] * PITCH + t], best[t], 0);

    kernels->score_mixture(terms, peaks, gaussians, series, features, count, scratch, fused);
    kernels->mix(scores, gaussians, count, 1, total);
    FOR(t, count) {
        double mass = 0;
        FOR(g, gaussians) mass += exp2(exact[g][t]);
        EXPECT(total[t], log2(mass), 1e-6);
        EXPECT(fused[t], log2(mass), 1e-6);
        FOR(g, gaussians) EXPECT(scores[g * PITCH + t], exp2(exact[g][t]) / mass, 1e-4);
        occupancy[t] = t % 3 == 1 ? 0 : uniform(0, 1);
        summed += total[t];
    }
    EXPECT(kernels->sum(total, count), summed, 1e-12);

    double first[MOST] = {0}, second[MOST] = {0};
    const Weights weights = {scores, occupancy, NULL};
    double weight = kernels->add_moments(&weights, count, rows, features, terms, first, second);
    FOR(d, features) {
        double sums[3] = {0};
        FOR(t, count)
            FOR(power, 3)
                sums[power] += scores[t] * occupancy[t] *
                               pow(2 * (doubles[t * features + d] - mean[0][d]), power);
        EXPECT(weight, sums[0], 1e-5);
        EXPECT(first[d], sums[1], 1e-4);
        EXPECT(second[d], sums[2], 1e-4);
    }

    doubles[count * features - 1] = floats[count * features - 1] = count % 2 ? NAN : -INFINITY;
    EXPECT(kernels->standardise(frames, stride, is_double, count, features, centre, scale, rows), 0,
           0);
    mean[0][features - 1] = 1e9;
    EXPECT(!isnan(kernels->pack_gaussian(mean[0], covar[0], features, centre, scale, terms)), 0, 0);
}

/* Whitening, and then the score and the products of one Gaussian with a full covariance. */
static void check_correlated(int features, int count) {
    static double frames[BLOCK * MOST], whitening[MOST * MOST], deviations[PAD * MOST];
    static double second[MOST * MOST];
    static float rows[BLOCK * MOST], scratch[BLOCK * MOST], series[MOST * PITCH];
    float matrix[MOST * MOST], terms[2 * MOST], mean[MOST] = {0};
    float scores[BLOCK], shares[BLOCK] = {0};
    double centre[MOST] = {0}, first[MOST] = {0};
    const int width = padded(features);

    memset(whitening, 0, sizeof whitening), memset(second, 0, sizeof second);
    FOR(i, count * features) frames[i] = uniform(99, 101);
    FOR(i, features) {
        centre[i] = 100, mean[i] = uniform(-1, 1), terms[i] = 0.5f, terms[width + i] = mean[i];
        FOR(d, i + 1) matrix[i * features + d] = whitening[d * width + i] = uniform(-0.5, 0.5);
    }
    EXPECT(kernels->whiten((char *)frames, 8 * features, 1, count, features, centre, whitening,
                           deviations, rows), 1, 0);
    kernels->transpose(rows, width, count, features, series, PITCH);
    kernels->score_projected(matrix, terms, 3, series, features, count, scores);
    FOR(t, count) {
        double score = 3;
        FOR(i, features) {
            double white = 0, projected = 0;
            FOR(d, i + 1) {
                white += (frames[t * features + d] - 100) * whitening[d * width + i];
                projected += rows[t * width + d] * matrix[i * features + d];
            }
            EXPECT(rows[t * width + i], white, 1e-6);
            score -= pow(projected / 2 - mean[i], 2);
        }
        EXPECT(scores[t], score, 1e-5);
        shares[t] = uniform(0.1, 1);
    }
    const Weights weights = {shares, shares, shares};
    kernels->add_products(&weights, count, rows, features, mean, scratch, first, second);
    FOR(i, features)
        FOR(d, i + 1) {
            double sum = 0, product = 0;
            FOR(t, count) {
                double weighted = pow(shares[t], 3) * (rows[t * width + i] - mean[i]);
                sum += weighted, product += weighted * (rows[t * width + d] - mean[d]);
            }
            EXPECT(first[i], sum, 1e-4);
            EXPECT(second[i * width + d], product, 1e-4);
        }
}

/* Two frames of a small model: a chain of `size` diagonals or, if `size` is 0, a full matrix. */
static void check_sweeps(int states, int size) {
    double matrix[(PAD + 1) * PAD] = {0}, weights[(PAD + 1) * PAD], arrivals[2 * ARRIVALS];
    double logs[3][PAD], best[3][PAD], linear[3][PAD] = {{0}}, priors[PAD];
    double sums[3][PAD] = {{0}}, tops[3][PAD] = {{0}}, carried[PAD] = {0}, uses[3 * PAD] = {0};
    float emissions[2][PAD] = {{0}}, chances[2][PAD] = {{0}}, posteriors[2 * PAD] = {0};
    ptrdiff_t first[2] = {0, size ? size : states};
    int won[3 * PAD];
    const Bands bands = {states, size > 0, 0, first, NULL, weights};

    FOR(i, (PAD + 1) * PAD) weights[i] = -INFINITY;
    FOR(j, PAD) logs[0][j] = best[0][j] = j < states ? uniform(-9, 0) : -INFINITY;
    FOR(j, states) {
        sums[0][j] = tops[0][j] = linear[0][j] = exp2(logs[0][j]);
        FOR(t, 2) chances[t][j] = exp2(emissions[t][j] = uniform(-9, 0));
        FOR(k, first[1]) {
            int from = size ? j - (size - 1 - k) : k;
            if (from >= 0) weights[k * PAD + j] = log2(matrix[from * PAD + j] = uniform(0.1, 1));
        }
    }
    FOR(t, 2)
        FOR(j, states)
            FOR(i, states) {
                double step = matrix[i * PAD + j] * exp2(emissions[t][j]);
                sums[t + 1][j] += sums[t][i] * step;
                tops[t + 1][j] = fmax(tops[t + 1][j], tops[t][i] * step);
            }
#define SWEEP(scores, rows)                                                                        \
    (Sweep){&bands, matrix, scores[0], rows[0], priors, rows[1], PAD, 0, PAD, 0, 0, 0, arrivals}
    kernels->log_sweep(&SWEEP(emissions, logs), 1, 2);
    kernels->max_sweep(&SWEEP(emissions, best), 2, won);
    if (!size) kernels->linear_sweep(&SWEEP(chances, linear), 1, 2);
#undef SWEEP
    FOR(j, states) {
        EXPECT(logs[2][j], log2(sums[2][j]), 1e-6);
        EXPECT(best[2][j], log2(tops[2][j]), 1e-9);
        if (!size) EXPECT(log2(linear[2][j]), log2(sums[2][j]), 1e-6);
        int from = won[states + j] + (size ? j : 0);
        EXPECT(log2(tops[1][from] * matrix[from * PAD + j]) + emissions[1][j], best[2][j], 1e-9);
    }
    if (!size) return;
    const int last = states - 1;
    carried[last] = 1;
    kernels->chain_posteriors(&bands, arrivals, 2, carried, posteriors, uses);
    FOR(i, states)
        EXPECT(posteriors[i],
               sums[1][i] * matrix[i * PAD + last] * chances[1][last] / sums[2][last], 1e-5);
}

static void check_level(int states, int linear) {
    static float scores[MOST * PITCH];
    float before[MOST], tops[BLOCK];
    double top = -INFINITY;
    FOR(j, states)
        top = fmax(top, before[j] = scores[j * PITCH] = j == 1 ? -INFINITY : uniform(-9, 0));
    kernels->level(scores, states, 1, linear, tops);
    EXPECT(tops[0], top, 0);
    FOR(j, states)
        EXPECT(scores[j * PITCH], linear ? exp2(before[j] - top) : before[j] - top, 1e-6);
}

/* One step in each semiring, on `size` diagonals or, if `size` is 0, on a full matrix. */
static void check_step(int states, int size) {
    static double matrix[MOST * MOST], weights[MOST * MOST], uses[MOST * MOST],
        dense_uses[MOST * MOST];
    double margins[MOST + 2 * PAD] = {0}, *previous = margins + PAD, scaled[MOST] = {0};
    double prior[MOST], message[MOST], best[MOST], linear_prior[MOST] = {0}, linear[MOST] = {0};
    float emission[MOST] = {0}, chance[MOST] = {0}, posteriors[MOST], linear_posteriors[MOST];
    ptrdiff_t first[MOST / PAD + 1], offsets[MOST * MOST / PAD];
    int won[MOST], width = padded(states), groups = width / PAD, each = size ? size : states;
    Bands bands = {states, size > 0, size == 2, first, offsets, weights};

    memset(matrix, 0, sizeof matrix), memset(uses, 0, sizeof uses),
        memset(dense_uses, 0, sizeof uses);
    FOR(g, groups + 1) first[g] = g * each;
    FOR(j, width)
        FOR(band, each) {
            int k = j / PAD * each + band, from = size ? j - band : band;
            offsets[k] = size ? -band : band;
            double probability =
                j < states && from >= 0 ? matrix[from * width + j] = uniform(0.1, 1) : 0;
            weights[PAD * k + j % PAD] = log2(probability);
        }
    FOR(j, states) {
        scaled[j] = exp2(previous[j] = j % 5 == 1 ? -INFINITY : uniform(-20, 0));
        chance[j] = exp2(emission[j] = uniform(-9, 0));
    }
    kernels->log_step(&bands, previous, emission, prior, message);
    kernels->max_step(&bands, previous, emission, won, best);
    kernels->linear_step(matrix, states, scaled, chance, linear_prior, linear);
    kernels->log_posteriors(message, prior, states, 1, posteriors);
    kernels->linear_posteriors(linear, linear_prior, states, 1, linear_posteriors);
    kernels->log_transitions(&bands, posteriors, prior, previous, 1, uses);

    double mass = 0;
    FOR(j, states) mass += linear[j] * linear_prior[j];
    FOR(j, states) {
        double total = 0, top = 0;
        FOR(i, states)
            total += scaled[i] * matrix[i * width + j],
                top = fmax(top, scaled[i] * matrix[i * width + j]);
        EXPECT(prior[j], log2(total), 1e-6);
        EXPECT(message[j], log2(total) + emission[j], 1e-6);
        EXPECT(log2(linear[j]), log2(total) + emission[j], 1e-6);
        EXPECT(best[j], log2(top) + emission[j], 1e-12);
        EXPECT(posteriors[j], total * chance[j] * total / mass, 1e-5);
        EXPECT(linear_posteriors[j], posteriors[j], 1e-5);
        FOR(band, each) {
            int from = size ? j - band : band;
            double arriving = from < 0 ? 0 : scaled[from] * matrix[from * width + j];
            if (arriving == 0) continue;
            EXPECT(uses[PAD * (j / PAD * each + band) + j % PAD], posteriors[j] * arriving / total,
                   1e-5);
            if (arriving == top) EXPECT(won[j], size ? -band : band, 0);
        }
    }
    if (size) return;
    kernels->linear_transitions(states, posteriors, linear_prior, scaled, 1, dense_uses);
    FOR(i, states)
        FOR(j, states)
            EXPECT(dense_uses[i * width + j], posteriors[i] * scaled[j] / exp2(prior[i]), 1e-5);
}

int main(void) {
    for (int index = 0; (kernels = supported_kernels(index)); index++) {
        checks = 0;
        for (int size = 1; size <= MOST; size++) {
            FOR(is_double, 2) check_mixture(size, 1 + rand() % 13, 1 + rand() % BLOCK, is_double);
            check_correlated(size, 1 + rand() % BLOCK);
            if (size <= FEW_STATES) check_sweeps(size, 0);
            if (size <= PAD) check_sweeps(size, 2), check_sweeps(size, 3);
            FOR(linear, 2) check_level(size, linear);
            FOR(diagonals, 4) check_step(size, diagonals);
        }
        printf("%s: %ld checks, %ld failures so far\n", kernels->name, checks, failures);
    }
    return failures > 0;
}
