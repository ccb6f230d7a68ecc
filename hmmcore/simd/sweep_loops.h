/* The recursions of a small model, over a run of frames.
 *
 * One step of so small a model is a handful of instructions that each wait for the one before. So
 * the message stays in registers, and whatever need not wait is taken out of that chain.
 */

#define FEW_VECTORS (PAD / HALF)

/* A constant wherever the loops below are inlined. A chain's bands are diagonals, the main one
 * last. Otherwise band k hears from state k. */
typedef struct {
    int chain, bands, vectors;
} Shape;

#define VECTORS_FOR(states) (((states) + HALF - 1) / HALF)
#define ROWS(states) ((Shape){0, states, VECTORS_FOR(states)})
#define CHAIN(bands, states) ((Shape){1, bands, VECTORS_FOR(states)})
#define EACH_VECTOR UNROLL for (int v = 0; v < shape.vectors; v++)
#define EACH_BAND UNROLL for (int k = 0; k < shape.bands; k++)

#define FOR_ROWS(states, run)                                                                      \
    ((states) <= 2   ? run(ROWS(2))                                                                \
     : (states) == 3 ? run(ROWS(3))                                                                \
     : (states) == 4 ? run(ROWS(4))                                                                \
     : (states) <= 6 ? run(ROWS(6))                                                                \
                     : run(ROWS(8)))
#define FOR_LENGTH(bands, states, run)                                                             \
    (HALF < 8 && (states) <= 4    ? run(CHAIN(bands, 4))                                           \
     : HALF < 4 && (states) <= 6  ? run(CHAIN(bands, 6))                                           \
     : (states) <= 8              ? run(CHAIN(bands, 8))                                           \
     : HALF < 8 && (states) <= 12 ? run(CHAIN(bands, 12))                                          \
                                  : run(CHAIN(bands, 16)))
#define FOR_CHAIN(chain, run)                                                                      \
    ((chain)->first[1] == 2 ? FOR_LENGTH(2, (chain)->states, run)                                  \
                            : FOR_LENGTH(3, (chain)->states, run))

/* Vector v of a message whose states have each moved up, or down, by one. */
INLINE Doubles from_below(const Doubles *x, const int v) {
    return shifted_up(x[v ? v - 1 : v], x[v]);
}
INLINE Doubles from_above(const Doubles *x, const Shape shape, const int v) {
    return shifted_down(x[v], v + 1 < shape.vectors ? x[v + 1] : splat_double(0));
}

/* What band k hears in vector v. Lanes that have no such neighbour have a weight of zero. */
INLINE Doubles heard(const Doubles *x, const Shape shape, const int k, const int v) {
    if (!shape.chain) return splat_double(x[k / HALF][k % HALF]);
    if (k == shape.bands - 1) return x[v];
    if (k == shape.bands - 2) return from_below(x, v);
    return shifted_up(from_below(x, v ? v - 1 : v), from_below(x, v));
}

/* Other kernels read a row in pairs of vectors, unless it has only one. */
INLINE void store_states(double *row, const Doubles *x, const Shape shape, double padding) {
    EACH_VECTOR store_doubles(row + v * HALF, x[v]);
    if (shape.vectors == 3) store_doubles(row + 3 * HALF, splat_double(padding));
}

/* Each conversion to float takes two vectors of doubles. */
INLINE Floats narrow_pair(const Doubles *x, const int first, const int size) {
    return first + 1 < size ? narrow((Wide){x[first], x[first + 1]}) : narrow_half(x[first]);
}

INLINE void widen_pair(Floats values, Doubles *x, const int first, const int size) {
    x[first] = widen(values).low;
    if (first + 1 < size) x[first + 1] = widen(values).high;
}

INLINE void linear_frames(Sweep *shared, const int ways, ptrdiff_t count, const Shape shape) {
    const int checking = shared->top > 0;
    Sweep sweeps[2];
    Doubles messages[2][FEW_VECTORS], prior[FEW_VECTORS], shortfall[FEW_VECTORS];
    EACH_VECTOR shortfall[v] = splat_double(-1);
    UNROLL for (int way = 0; way < ways; way++) {
        sweeps[way] = shared[way];
        EACH_VECTOR messages[way][v] = load_doubles(sweeps[way].previous + v * HALF);
    }
    while (count--)
        UNROLL for (int way = 0; way < ways; way++) {
            Sweep *sweep = sweeps + way;
            Doubles *message = messages[way];
            EACH_VECTOR {
                Doubles sums[2];
                EACH_BAND {
                    Doubles row = load_doubles(sweep->matrix + k * PAD + v * HALF);
                    Doubles term = heard(message, shape, k, v) * row;
                    sums[k % 2] = k < 2 ? term : sums[k % 2] + term;
                }
                prior[v] = sums[0] + sums[1];
            }
            EACH_VECTOR message[v] = prior[v] * load_as_doubles(sweep->emissions + v * HALF);
            if (checking) {
                const double least = sweep->top * SAFE_SHARE;
                EACH_VECTOR shortfall[v] = larger_doubles(least - prior[v], shortfall[v]);
                Doubles top = prior[0];
                EACH_VECTOR top = larger_doubles(prior[v], top);
                sweep->top = lane_max((Wide){top, top});
            }
            if (__builtin_expect(prior[0][0] < 1 / RESCALE, 0)) {
                EACH_VECTOR message[v] *= RESCALE;
                sweep->top *= RESCALE;
                shared[way].log_scale -= RESCALE_BITS;
            }
            store_states(sweep->priors, prior, shape, 0);
            store_states(sweep->messages, message, shape, 0);
            advance(sweep);
        }
    UNROLL for (int way = 0; way < ways; way++) {
        sweeps[way].log_scale = shared[way].log_scale;
        shared[way] = sweeps[way];
    }
    EACH_VECTOR UNROLL for (int lane = 0; lane < HALF; lane++)
        shared->unsafe |= v * HALF + lane < shared->bands->states && shortfall[v][lane] >= 0;
}

KERNEL void linear_sweep(Sweep *sweeps, int ways, ptrdiff_t count) {
#define RUN(shape)                                                                                 \
    (ways == 1 ? linear_frames(sweeps, 1, count, shape) : linear_frames(sweeps, 2, count, shape))
    FOR_ROWS(sweeps->bands->states, RUN);
#undef RUN
}

/* Fills `arrivals`, by band and then by vector, and keeps the highest in `top`. */
INLINE void arrive(const Doubles *message, const double *weights, const Shape shape,
                   Doubles *arrivals, Doubles *top) {
    EACH_VECTOR EACH_BAND {
        Doubles score = heard(message, shape, k, v) + load_doubles(weights + k * PAD + v * HALF);
        arrivals[k * shape.vectors + v] = score;
        top[v] = k ? larger_doubles(top[v], score) : score;
    }
}

/* Frames between logarithms of `mass`, which grows by at most FEW_STATES a frame. It therefore
 * stays within 2^96, and an arrival that is cut off at 2^-125 cannot have mattered. */
#define SPAN 32

/* A log message is best + log2(mass), where `best` follows Viterbi's recursion. That needs no exp
 * or log, and `mass` then needs only products by factors that `best` alone decides. */
INLINE void log_frames(Sweep *shared, ptrdiff_t count, const int keep, const Shape shape) {
    const int size = shape.bands * shape.vectors, recording = shape.chain && shared->arrivals;
    const double *const weights = shared->bands->weights;
    Sweep sweep = *shared;
    Doubles message[FEW_VECTORS];
    EACH_VECTOR message[v] = load_doubles(sweep.previous + v * HALF);
    for (; count > 0; count -= SPAN) {
        Doubles best[FEW_VECTORS], mass[FEW_VECTORS], top[FEW_VECTORS], sums[FEW_VECTORS];
        Doubles factors[FEW_STATES * FEW_VECTORS];
        EACH_VECTOR best[v] = message[v], mass[v] = splat_double(1);
        for (ptrdiff_t left = count < SPAN ? count : SPAN; left--; advance(&sweep)) {
            arrive(best, weights, shape, factors, top);
            EACH_VECTOR best[v] = top[v] + load_as_doubles(sweep.emissions + v * HALF);
            EACH_VECTOR EACH_BAND factors[k * shape.vectors + v] -= top[v];
            UNROLL for (int i = 0; i < size; i += 2)
                widen_pair(power_of_two(narrow_pair(factors, i, size), -125), factors, i, size);
            EACH_VECTOR EACH_BAND {
                Doubles term = heard(mass, shape, k, v) * factors[k * shape.vectors + v];
                sums[v] = k ? sums[v] + term : term;
                if (recording) store_doubles(sweep.arrivals + k * PAD + v * HALF, term);
            }
            if (recording) sweep.arrivals += ARRIVALS;
            EACH_VECTOR mass[v] = sums[v];
            if (!keep && left) continue;
            UNROLL for (int v = 0; v < shape.vectors; v += 2)
                widen_pair(logarithm(narrow_pair(mass, v, shape.vectors)), sums, v, shape.vectors);
            EACH_VECTOR top[v] += sums[v], message[v] = best[v] + sums[v];
            store_states(sweep.priors, top, shape, -INFINITY);
            store_states(sweep.messages, message, shape, -INFINITY);
        }
    }
    *shared = sweep;
}

KERNEL void log_sweep(Sweep *sweeps, int ways, ptrdiff_t count) {
    for (Sweep *sweep = sweeps; sweep < sweeps + ways; sweep++) {
        const Bands *bands = sweep->bands;
#define RUN(shape) log_frames(sweep, count, sweep->message_pitch != 0, shape)
        if (bands->diagonal) FOR_CHAIN(bands, RUN);
        else FOR_ROWS(bands->states, RUN);
#undef RUN
    }
}

/* A state's posterior goes back to the states that it was reached from, in proportion to what each
 * brought. These are plain probabilities, so the way back needs no exp or log. */
INLINE void share_back(const double *arrivals, ptrdiff_t count, double *carried, float *posteriors,
                       double *uses, const Shape shape) {
    Doubles shares[FEW_VECTORS], moves[3][FEW_VECTORS], used[3][FEW_VECTORS] = {0};
    EACH_VECTOR shares[v] = load_doubles(carried + v * HALF);
    while (count--) {
        UNROLL for (int v = 0; v < shape.vectors; v += 2) {
            Floats share = narrow_pair(shares, v, shape.vectors);
            store(posteriors + count * PAD + v * HALF,
                  choose(share > exp2f(NEGLIGIBLE), share, splat(0)));
        }
        EACH_VECTOR {
            Doubles mass = splat_double(0); /* at least 1, unless nothing arrived */
            EACH_BAND mass += moves[k][v] =
                load_doubles(arrivals + count * ARRIVALS + k * PAD + v * HALF);
            const Doubles unit = 1 / larger_doubles(mass, splat_double(0.5));
            EACH_BAND moves[k][v] = moves[k][v] * unit * shares[v];
        }
        EACH_BAND UNROLL for (int step = k + 1; step < shape.bands; step++)
            EACH_VECTOR moves[k][v] = from_above(moves[k], shape, v);
        EACH_VECTOR EACH_BAND {
            shares[v] = k ? shares[v] + moves[k][v] : moves[k][v];
            used[k][v] += moves[k][v];
        }
    }
    EACH_VECTOR {
        /* A share that went on shrinking would become subnormal, and slow. */
        Longs kept = shares[v] > exp2(NEGLIGIBLE);
        store_doubles(carried + v * HALF, choose_doubles(kept, shares[v], splat_double(0)));
        EACH_BAND {
            double *target = uses + (shape.bands - 1 - k) * PAD + v * HALF;
            store_doubles(target, load_doubles(target) + used[k][v]);
        }
    }
}

KERNEL void chain_posteriors(const Bands *forward, const double *arrivals, ptrdiff_t count,
                             double *carried, float *posteriors, double *uses) {
#define RUN(shape) share_back(arrivals, count, carried, posteriors, uses, shape)
    FOR_CHAIN(forward, RUN);
#undef RUN
}

INLINE void max_frames(Sweep *shared, ptrdiff_t count, int *offsets, const Shape shape) {
    const double *const weights = shared->bands->weights;
    const ptrdiff_t states = shared->bands->states;
    Sweep sweep = *shared;
    Doubles message[FEW_VECTORS], top[FEW_VECTORS], won[FEW_VECTORS];
    Doubles arrivals[FEW_STATES * FEW_VECTORS];
    EACH_VECTOR message[v] = load_doubles(sweep.previous + v * HALF);
    for (; count--; offsets += states, advance(&sweep)) {
        arrive(message, weights, shape, arrivals, top);
        EACH_VECTOR {
            const int first = shape.chain ? 1 - shape.bands : 0;
            message[v] = top[v] + load_as_doubles(sweep.emissions + v * HALF);
            won[v] = splat_double(first + shape.bands - 1);
            UNROLL for (int k = shape.bands - 2; k >= 0; k--) /* the first of equals wins */
                won[v] = choose_doubles(arrivals[k * shape.vectors + v] == top[v],
                                        splat_double(first + k), won[v]);
            store_as_ints(offsets + v * HALF, won[v]);
        }
        if (count == 0) store_states(sweep.messages, message, shape, -INFINITY);
    }
    *shared = sweep;
}

KERNEL void max_sweep(Sweep *sweep, ptrdiff_t count, int *offsets) {
#define RUN(shape) max_frames(sweep, count, offsets, shape)
    if (sweep->bands->diagonal) FOR_CHAIN(sweep->bands, RUN);
    else FOR_ROWS(sweep->bands->states, RUN);
#undef RUN
}
