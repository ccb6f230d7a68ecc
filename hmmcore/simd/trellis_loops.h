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

INLINE void emit(Wide total, const float *emission, ptrdiff_t j, double *prior, double *message) {
    if (prior) store_wide(prior + j, total);
    store_wide(message + j, plus(total, widen(load(emission + j))));
}

/* Two arrivals need only one exp. Taking each stage for several vectors hides its latency. */
INLINE void add_pairs(const Bands *bands, const double *previous, const float *emission,
                      size_t first, const int vectors, double *prior, double *message) {
    Wide top[TILE_VECTORS];
    Floats lesser[TILE_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) {
        size_t j = first + v * LANES, k = j / PAD * 2;
        Wide a = arrival(bands, k, previous, j), b = arrival(bands, k + 1, previous, j);
        top[v] = larger_wide(a, b);
        lesser[v] = -magnitude(narrow(minus(a, b)));
    }
    UNROLL for (int v = 0; v < vectors; v++) lesser[v] = power_of_two(lesser[v], NEGLIGIBLE);
    UNROLL for (int v = 0; v < vectors; v++) lesser[v] = logarithm_near_one(lesser[v]);
    UNROLL for (int v = 0; v < vectors; v++)
        emit(plus(top[v], widen(lesser[v])), emission, first + v * LANES, prior, message);
}

INLINE void add_arrivals(const Bands *bands, const double *previous, const float *emission,
                         size_t j, double *prior, double *message) {
    const ptrdiff_t first = bands->first[j / PAD], stop = bands->first[j / PAD + 1];
    Wide top = splat_wide(-INFINITY);
    Floats mass = splat(0);
    for (ptrdiff_t k = first; k < stop; k++) top = larger_wide(top, arrival(bands, k, previous, j));
    for (ptrdiff_t k = first; k < stop; k++)
        mass += power_of_two(narrow(minus(arrival(bands, k, previous, j), top)), NEGLIGIBLE);
    emit(plus(top, widen(logarithm(mass))), emission, j, prior, message);
}

/* Where nothing arrives the gaps are NaN, their powers are 0 and the total stays -inf. */
KERNEL void log_step(const Bands *shared, const double *previous, const float *emission,
                     double *prior, double *message) {
    const Bands bands = *shared; /* a copy, which the stores cannot alias */
    ptrdiff_t j = 0;
    if (bands.paired && bands.diagonal) {
        for (; bands.states - j > (TILE_VECTORS - 1) * LANES; j += TILE_VECTORS * LANES)
            add_pairs(&bands, previous, emission, j, TILE_VECTORS, prior, message);
        for (; j < bands.states; j += LANES)
            add_pairs(&bands, previous, emission, j, 1, prior, message);
    }
    for (; j < bands.states; j += LANES)
        add_arrivals(&bands, previous, emission, j, prior, message);
}

/* A model of up to HALF states fills only the low half of a Wide. Kernels that branch on this get a
 * copy of their loop in which the high half is dead code. */
INLINE Wide trimmed(Wide x, const int one_half) { return one_half ? (Wide){x.low, {0}} : x; }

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
        store_as_ints(offsets + j, offset.low);
        store_as_ints(offsets + j + HALF, offset.high);
        emit(top, emission, j, NULL, message);
    }
}

/* The sum of `count` rows, each times its factor. Several running sums hide latency. */
INLINE Wide combine_rows(const double *rows, ptrdiff_t pitch, const double *factors,
                         ptrdiff_t factor_pitch, ptrdiff_t count) {
    Wide sums[4] = {splat_wide(0), splat_wide(0), splat_wide(0), splat_wide(0)};
    ptrdiff_t i = 0;
#define ADD_ROW(sum, i)                                                                            \
    sum = plus(sum, times(load_wide(rows + (i) * pitch), splat_wide(factors[(i) * factor_pitch])))
    for (; i + 4 <= count; i += 4)
        UNROLL for (int way = 0; way < 4; way++) ADD_ROW(sums[way], i + way);
    for (; i < count; i++) ADD_ROW(sums[3], i);
#undef ADD_ROW
    return plus(plus(sums[0], sums[1]), plus(sums[2], sums[3]));
}

KERNEL void linear_step(const double *matrix, ptrdiff_t states, const double *previous,
                        const float *emission, double *prior, double *message) {
    for (ptrdiff_t j = 0; j < states; j += LANES) {
        Wide total = combine_rows(matrix + j, padded(states), previous, 1, states);
        store_wide(prior + j, total);
        store_wide(message + j, times(total, widen(load(emission + j))));
    }
}

INLINE Wide log_joint(const double *alpha, const double *beta, const int one_half) {
    Wide both = plus(load_wide(alpha), load_wide(beta));
    return one_half ? (Wide){both.low, splat_double(-INFINITY)} : both;
}

/* Each stage is a loop of its own, which is short enough for several frames to overlap. */
INLINE void normalise_logs(const double *alpha, const double *beta, ptrdiff_t states,
                           const int one_half, ptrdiff_t count, float *posteriors) {
    const ptrdiff_t width = padded(states);
    for (ptrdiff_t row = 0; row < count * width; row += width) {
        Wide top = log_joint(alpha + row, beta + row, one_half);
        for (ptrdiff_t j = row + LANES; j < row + states; j += LANES)
            top = larger_wide(log_joint(alpha + j, beta + j, one_half), top);
        top = splat_wide(lane_max(top));
        for (ptrdiff_t j = row; j < row + states; j += LANES)
            store(posteriors + j, narrow(minus(log_joint(alpha + j, beta + j, one_half), top)));
    }
    for (float *row = posteriors; row < posteriors + count * width; row += width)
        for (ptrdiff_t j = 0; j < states; j += LANES)
            store(row + j, power_of_two(load(row + j), NEGLIGIBLE));
    for (float *row = posteriors; row < posteriors + count * width; row += width) {
        Floats mass = load(row);
        for (ptrdiff_t j = LANES; j < states; j += LANES) mass += load(row + j);
        float factor = 1.0f / (float)lane_sum(trimmed(widen(mass), one_half));
        for (ptrdiff_t j = 0; j < states; j += LANES) store(row + j, load(row + j) * factor);
    }
}

KERNEL void log_posteriors(const double *alpha, const double *beta, ptrdiff_t states,
                           ptrdiff_t count, float *posteriors) {
    if (states <= HALF) normalise_logs(alpha, beta, HALF, 1, count, posteriors);
    else normalise_logs(alpha, beta, states, 0, count, posteriors);
}

INLINE Wide joint(const double *alpha, const double *beta, const int one_half) {
    return trimmed(times(load_wide(alpha), load_wide(beta)), one_half);
}

INLINE void normalise_rows(const double *alpha, const double *beta, ptrdiff_t states,
                           const int one_half, ptrdiff_t count, float *posteriors) {
    const ptrdiff_t width = padded(states);
    for (ptrdiff_t t = 0; t < count; t++, alpha += width, beta += width, posteriors += width) {
        Wide mass = joint(alpha, beta, one_half);
        for (ptrdiff_t j = LANES; j < states; j += LANES)
            mass = plus(mass, joint(alpha + j, beta + j, one_half));
        Wide factor = splat_wide(1.0 / lane_sum(mass));
        for (ptrdiff_t j = 0; j < states; j += LANES) {
            Wide exact = times(joint(alpha + j, beta + j, one_half), factor);
            Floats share = narrow(trimmed(exact, one_half));
            store(posteriors + j, choose(share > exp2f(NEGLIGIBLE), share, splat(0)));
        }
    }
}

KERNEL void linear_posteriors(const double *alpha, const double *beta, ptrdiff_t states,
                              ptrdiff_t count, float *posteriors) {
    if (states <= HALF) normalise_rows(alpha, beta, HALF, 1, count, posteriors);
    else normalise_rows(alpha, beta, states, 0, count, posteriors);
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

INLINE void count_moves(ptrdiff_t states, const int one_half, const float *posteriors,
                        double *beta, const double *later, ptrdiff_t count, double *uses) {
    const ptrdiff_t width = one_half ? PAD : padded(states), columns = one_half ? HALF : states;
    for (ptrdiff_t row = 0; row < count * width; row += width)
        for (ptrdiff_t i = row; i < row + columns; i += HALF)
            store_doubles(beta + i, load_as_doubles(posteriors + i) / load_doubles(beta + i));
    const ptrdiff_t span = 32; /* frames, whose rows stay in the first-level cache */
    for (ptrdiff_t t = 0; t < count; t += span)
        for (ptrdiff_t j = 0; j < columns; j += LANES)
            for (ptrdiff_t i = 0; i < states; i++) {
                double *target = uses + i * width + j;
                ptrdiff_t frames = count - t < span ? count - t : span, row = t * width;
                Wide total = combine_rows(later + row + j, width, beta + row + i, width, frames);
                store_wide(target, trimmed(plus(load_wide(target), total), one_half));
            }
}

KERNEL void linear_transitions(ptrdiff_t states, const float *posteriors, double *beta,
                               const double *later, ptrdiff_t count, double *uses) {
    if (states <= HALF) count_moves(states, 1, posteriors, beta, later, count, uses);
    else count_moves(states, 0, posteriors, beta, later, count, uses);
}
