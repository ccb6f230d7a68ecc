/* The steps of the recursions, with states in the lanes.
 *
 * Messages are doubles, so a million frames do not drift. In the log domain only differences from
 * the largest term pass through the float exp and log.
 */

KERNEL void level(float *scores, ptrdiff_t states, ptrdiff_t count, int linear, float *tops) {
    for (ptrdiff_t t = 0; t < count; t += LANES) {
        Floats top = splat(LOWEST_SCORE);
        for (ptrdiff_t j = 0; j < states; j++) top = larger(top, load(scores + j * PITCH + t));
        store(tops + t, top);
        for (ptrdiff_t j = 0; j < states; j++) {
            Floats gap = load(scores + j * PITCH + t) - top;
            store(scores + j * PITCH + t, linear ? power_of_two(gap, -125) : gap);
        }
    }
}

/* What band k brings to the states from j on. */
INLINE Wide arrival(const Bands *bands, ptrdiff_t k, const double *previous, ptrdiff_t j) {
    const double *source = previous + bands->offsets[k];
    return plus(bands->diagonal ? load_wide(source + j) : splat_wide(*source),
                load_wide(bands->weights + PAD * k + (j & (PAD - 1))));
}

/* Where nothing arrives the gaps are NaN, their powers are 0 and the total stays -inf. */
INLINE Wide total_arrival(const Bands *bands, const double *previous, size_t j) {
    const ptrdiff_t first = bands->first[j / PAD], stop = bands->first[j / PAD + 1];
    if (stop - first == 2) { /* left to right, which needs only one exp */
        Wide a = arrival(bands, first, previous, j), b = arrival(bands, first + 1, previous, j);
        Floats lesser = power_of_two(-magnitude(narrow(minus(a, b))), NEGLIGIBLE);
        return plus(larger_wide(a, b), widen(logarithm_near_one(lesser)));
    }
    Wide top = splat_wide(-INFINITY);
    Floats mass = splat(0);
    for (ptrdiff_t k = first; k < stop; k++) top = larger_wide(top, arrival(bands, k, previous, j));
    for (ptrdiff_t k = first; k < stop; k++)
        mass += power_of_two(narrow(minus(arrival(bands, k, previous, j), top)), NEGLIGIBLE);
    return plus(top, widen(logarithm(mass)));
}

KERNEL void log_step(const Bands *shared, const double *previous, const float *emission,
                     double *prior, double *message) {
    const Bands bands = *shared; /* a copy, which the stores cannot alias */
    for (ptrdiff_t j = 0; j < bands.states; j += LANES) {
        Wide total = total_arrival(&bands, previous, j);
        store_wide(prior + j, total);
        store_wide(message + j, plus(total, widen(load(emission + j))));
    }
}

KERNEL void max_step(const Bands *shared, const double *previous, const float *emission,
                     int *offsets, double *message) {
    const Bands bands = *shared;
    for (size_t j = 0; j < (size_t)bands.states; j += LANES) {
        Wide top = splat_wide(-INFINITY), offset = splat_wide(0);
        for (ptrdiff_t k = bands.first[j / PAD]; k < bands.first[j / PAD + 1]; k++) {
            Wide score = arrival(&bands, k, previous, j);
            Doubles own = splat_double((double)bands.offsets[k]);
            offset.low = choose_doubles(score.low > top.low, own, offset.low);
            offset.high = choose_doubles(score.high > top.high, own, offset.high);
            top = larger_wide(top, score);
        }
        store(offsets + j, (Floats) __builtin_convertvector(narrow(offset), Ints));
        store_wide(message + j, plus(top, widen(load(emission + j))));
    }
}

/* The sum of `count` rows, each times its factor. Two running sums hide latency. */
INLINE Wide combine_rows(const double *rows, ptrdiff_t pitch, const double *factors,
                         ptrdiff_t factor_pitch, ptrdiff_t count) {
    Wide even = splat_wide(0), odd = splat_wide(0);
    ptrdiff_t i = 0;
#define TERM(i) times(load_wide(rows + (i) * pitch), splat_wide(factors[(i) * factor_pitch]))
    for (; i + 1 < count; i += 2) {
        even = plus(even, TERM(i));
        odd = plus(odd, TERM(i + 1));
    }
    if (i < count) even = plus(even, TERM(i));
#undef TERM
    return plus(even, odd);
}

KERNEL void linear_step(const double *matrix, ptrdiff_t states, const double *previous,
                        const float *emission, double *prior, double *message) {
    for (ptrdiff_t j = 0; j < states; j += LANES) {
        Wide total = combine_rows(matrix + j, padded(states), previous, 1, states);
        store_wide(prior + j, total);
        store_wide(message + j, times(total, widen(load(emission + j))));
    }
}

KERNEL void log_posteriors(const double *alpha, const double *beta, ptrdiff_t states,
                           ptrdiff_t count, float *posteriors) {
    const ptrdiff_t width = padded(states);
    for (ptrdiff_t t = 0; t < count; t++, alpha += width, beta += width, posteriors += width) {
        Wide top = splat_wide(-INFINITY);
        for (ptrdiff_t j = 0; j < states; j += LANES)
            top = larger_wide(plus(load_wide(alpha + j), load_wide(beta + j)), top);
        top = splat_wide(lane_max(top));
        Floats mass = splat(0);
        for (ptrdiff_t j = 0; j < states; j += LANES) {
            Wide joint = plus(load_wide(alpha + j), load_wide(beta + j));
            Floats share = power_of_two(narrow(minus(joint, top)), NEGLIGIBLE);
            store(posteriors + j, share);
            mass += share;
        }
        float factor = 1.0f / (float)lane_sum(widen(mass));
        for (ptrdiff_t j = 0; j < states; j += LANES)
            store(posteriors + j, load(posteriors + j) * factor);
    }
}

KERNEL void linear_posteriors(const double *alpha, const double *beta, ptrdiff_t states,
                              ptrdiff_t count, float *posteriors) {
    const ptrdiff_t width = padded(states);
    for (ptrdiff_t t = 0; t < count; t++, alpha += width, beta += width, posteriors += width) {
        Wide mass = splat_wide(0);
        for (ptrdiff_t j = 0; j < states; j += LANES)
            mass = plus(mass, times(load_wide(alpha + j), load_wide(beta + j)));
        Wide factor = splat_wide(1.0 / lane_sum(mass));
        for (ptrdiff_t j = 0; j < states; j += LANES) {
            Floats share = narrow(times(times(load_wide(alpha + j), load_wide(beta + j)), factor));
            store(posteriors + j, choose(share > exp2f(NEGLIGIBLE), share, splat(0)));
        }
    }
}

/* The use of i -> j at time t is posterior(t, i) * a(i, j) * later(t, j) / beta(t, i). */
KERNEL void log_transitions(const Bands *backward, const float *posteriors, const double *beta,
                            const double *later, ptrdiff_t count, double *uses) {
    const ptrdiff_t width = padded(backward->states);
    for (ptrdiff_t i = 0; i < backward->states; i += LANES)
        for (ptrdiff_t k = backward->first[i / PAD]; k < backward->first[i / PAD + 1]; k++) {
            Floats total = splat(0);
            for (ptrdiff_t row = 0; row < count * width; row += width) {
                Wide gap = minus(arrival(backward, k, later + row, i), load_wide(beta + row + i));
                total += load(posteriors + row + i) * power_of_two(narrow(gap), NEGLIGIBLE);
            }
            add_to(uses + PAD * k + (i & (PAD - 1)), total);
        }
}

KERNEL void linear_transitions(ptrdiff_t states, const float *posteriors, double *beta,
                               const double *later, ptrdiff_t count, double *uses) {
    const ptrdiff_t width = padded(states);
    for (ptrdiff_t row = 0; row < count * width; row += width)
        for (ptrdiff_t i = 0; i < states; i += LANES) {
            Wide above = widen(load(posteriors + row + i)), below = load_wide(beta + row + i);
            store_wide(beta + row + i, (Wide){above.low / below.low, above.high / below.high});
        }
    for (ptrdiff_t i = 0; i < states; i++)
        for (ptrdiff_t j = 0; j < states; j += LANES) {
            double *target = uses + i * width + j;
            Wide total = combine_rows(later + j, width, beta + i, width, count);
            store_wide(target, plus(load_wide(target), total));
        }
}
