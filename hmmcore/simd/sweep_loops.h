/* The recursions of a model of up to FEW_STATES, over a run of frames.
 *
 * One step of so small a model is a handful of instructions that each wait for the one before. So
 * the message stays in registers, and whatever need not wait is taken out of that chain.
 */

#define FEW_VECTORS (FEW_STATES / HALF)

/* Which state each band hears from: state k in band k, or a state itself and its neighbour. */
enum { FROM_ROWS, FROM_BELOW, FROM_ABOVE };

/* A constant wherever the loops below are inlined. */
typedef struct {
    int source, bands, vectors;
} Shape;

#define VECTORS_FOR(states) (((states) + HALF - 1) / HALF)
#define ROWS(states) ((Shape){FROM_ROWS, states, VECTORS_FOR(states)})
#define CHAIN(source, states) ((Shape){source, 2, VECTORS_FOR(states)})
#define EACH_VECTOR UNROLL for (int v = 0; v < shape.vectors; v++)
#define EACH_BAND UNROLL for (int k = 0; k < shape.bands; k++)

#define FOR_ROWS(states, run)                                                                      \
    ((states) <= 2   ? run(ROWS(2))                                                                \
     : (states) == 3 ? run(ROWS(3))                                                                \
     : (states) == 4 ? run(ROWS(4))                                                                \
     : (states) <= 6 ? run(ROWS(6))                                                                \
                     : run(ROWS(8)))
#define FOR_CHAIN(source, states, run)                                                             \
    (HALF < 8 && (states) <= 4   ? run(CHAIN(source, 4))                                           \
     : HALF < 4 && (states) <= 6 ? run(CHAIN(source, 6))                                           \
                                 : run(CHAIN(source, 8)))

/* What band k hears in vector v. Lanes that have no such neighbour have a weight of zero. */
INLINE Doubles heard(const Doubles *x, const Shape shape, const int k, const int v) {
    if (shape.source == FROM_ROWS) return splat_double(x[k / HALF][k % HALF]);
    if (shape.source == FROM_BELOW) return k ? x[v] : shifted_up(x[v ? v - 1 : v], x[v]);
    return k ? shifted_down(x[v], x[v + 1 < shape.vectors ? v + 1 : v]) : x[v];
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
    Sweep sweeps[2];
    Doubles messages[2][FEW_VECTORS], prior[FEW_VECTORS];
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
            if (__builtin_expect(prior[0][0] < 1 / RESCALE, 0)) {
                EACH_VECTOR message[v] *= RESCALE;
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
    const int size = shape.bands * shape.vectors;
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
            }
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
        if (!bands->diagonal) FOR_ROWS(bands->states, RUN);
        else if (bands->offsets[0] < 0) FOR_CHAIN(FROM_BELOW, bands->states, RUN);
        else FOR_CHAIN(FROM_ABOVE, bands->states, RUN);
#undef RUN
    }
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
            const int first = shape.source == FROM_BELOW ? -1 : 0;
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
    if (sweep->bands->diagonal) FOR_CHAIN(FROM_BELOW, sweep->bands->states, RUN);
    else FOR_ROWS(sweep->bands->states, RUN);
#undef RUN
}
