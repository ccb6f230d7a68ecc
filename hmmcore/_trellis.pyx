"""Forward, backward and Viterbi, a block of frames at a time. The trellis sees only scores."""

cimport cython
from libc.float cimport DBL_MANT_DIG
from libc.math cimport INFINITY, M_LN2, exp2, log2
from libc.string cimport memcpy

from hmmcore._scaling cimport exponentiate, is_hopeless, rescale, stayed_safe, take_logarithms
from hmmcore._simd cimport BLOCK, PAD, PITCH, Bands, active_kernels, padded
from hmmcore._transitions cimport Arcs


cdef inline double step(Trellis trellis, const Arcs* arcs, const double* previous,
                        const float* emission, double* prior, double* message,
                        double* top) noexcept nogil:
    """Advance one frame in either direction. Returns log2 of the factor taken out."""
    if not trellis.linear:
        trellis.kernels.log_step(&arcs.bands, previous, emission, prior, message)
        return 0
    trellis.kernels.linear_step(arcs.matrix, trellis.states, previous, emission, prior, message)
    if trellis.trial.running:
        trellis.trial.failed |= not stayed_safe(prior, trellis.states, top)
    return rescale(prior, trellis.states, message, top)


@cython.final
cdef class Trellis(Buffers):
    """The working memory of one call.

    For each block, write log2 densities to `scores` (by series), call `take_block`, and then
    `forward` or `smooth`. Row 0 of `alpha` carries the forward message between blocks.
    """

    def __cinit__(self, Transitions transitions, ptrdiff_t frames, bint smoothing=False,
                  bint maximising=False):
        cdef ptrdiff_t i, rows = padded(min(frames, BLOCK))
        self.kernels = active_kernels()
        self.transitions = transitions
        self.states, self.width = transitions.states, transitions.width
        self.linear = transitions.linear and not maximising
        self.trial.allowed = transitions.worth_trying_linear and not maximising and frames > BLOCK
        self.scores = self.floats(self.width * PITCH)
        for i in range(self.states * PITCH, self.width * PITCH):
            self.scores[i] = 0
        self.tops = self.floats(BLOCK)
        self.emissions = self.floats(rows * self.width)
        self.alpha = self.lattice(rows + 1 if smoothing else 2)
        self.prior, self.carried = self.lattice(1), self.lattice(1)
        if smoothing:
            self.posteriors = self.floats(rows * self.width, True)
            self.beta = self.lattice(rows)
            self.later = self.lattice(rows + 1)
        if smoothing and not self.linear:
            self.band_uses = self.doubles(
                transitions.backward.bands.first[self.width // PAD] * PAD, True
            )
        if smoothing and (self.linear or self.trial.allowed):
            self.matrix_uses = self.doubles(self.states * self.width, True)
        if self.trial.allowed:
            self.trial.alpha, self.trial.carried = self.lattice(1), self.lattice(1)
            self.trial.emissions = self.floats(rows * self.width)

    cdef double* lattice(self, ptrdiff_t rows) except NULL:
        """Rows of messages, with the margins that bands may read."""
        return self.doubles(rows * self.width + 2 * PAD, True) + PAD

    cdef void take_block(self, ptrdiff_t count, double log_unit, bint opens,
                         bint closes) noexcept nogil:
        """Turn `scores` into `emissions`, for a block that may open or close its sequence.

        Every score lacks the term `log_unit`.

        Start and end probabilities become part of the first and last emissions, which makes the
        backward recursion the forward one on reversed arcs.
        """
        cdef ptrdiff_t j
        self.count, self.opens, self.closes = count, opens, closes
        if opens:
            self.log_scale = 0
            for j in range(self.states):
                self.scores[j * PITCH] += self.transitions.log_start[j]
        if closes:
            for j in range(self.states):
                self.scores[j * PITCH + count - 1] += self.transitions.log_end[j]
        self.log_scale += count * log_unit
        if self.transitions.models == 1:
            self.kernels.level(self.scores, self.states, count, self.linear, self.tops)
            self.log_scale += self.kernels.sum(self.tops, count)
        self.kernels.transpose(self.scores, PITCH, self.states, count, self.emissions, self.width)

    cdef void begin(self, const float* emission, double* prior, double* message) noexcept nogil:
        cdef ptrdiff_t j
        for j in range(self.width):
            prior[j] = 1 if self.linear else 0
            message[j] = emission[j] if j < self.states else 0 if self.linear else -INFINITY

    cdef void forward(self, int* offsets) noexcept nogil:
        """Sum over paths or, given `offsets`, keep the best one and record where it came from.

        Rows of `offsets` are not padded, so each step spills into rows that are yet to be written.
        """
        if self.start_trial(False):
            self.run_forward(offsets)
            if self.finish_trial(False):
                return
        self.run_forward(offsets)

    cdef void run_forward(self, int* offsets) noexcept nogil:
        cdef const Arcs* arcs = &self.transitions.forward
        cdef const float* emission
        cdef double* prior = self.prior if self.linear else NULL
        cdef double* previous = self.alpha
        cdef double* message = self.alpha + self.width
        cdef ptrdiff_t t
        if self.opens:
            self.begin(self.emissions, self.prior, previous)
        for t in range(self.opens, self.count):
            emission = self.emissions + t * self.width
            if offsets == NULL:
                self.log_scale += step(
                    self, arcs, previous, emission, prior, message, &self.trial.forward_top
                )
                if self.trial.failed:
                    return
            else:
                self.kernels.max_step(
                    &arcs.bands, previous, emission, offsets + t * self.states, message
                )
            previous, message = message, previous
        if previous != self.alpha:
            memcpy(self.alpha, previous, self.width * sizeof(double))

    cdef void smooth(self, bint count_transitions) noexcept nogil:
        """Fill `posteriors`. Blocks must come last to first, each with its own forward message."""
        cdef bint tried = self.start_trial(True)
        self.run_both_ways()
        cdef bint linear = self.finish_trial(True) if tried else self.linear
        if tried and not linear:
            self.run_both_ways()
        self.combine(linear, count_transitions)

    cdef void run_both_ways(self) noexcept nogil:
        """The two directions run in one loop, so that each fills the other's waits."""
        cdef ptrdiff_t t, ahead, behind, width = self.width, count = self.count
        cdef double* alpha = self.alpha + width
        memcpy(self.later + count * width, self.carried, width * sizeof(double))
        for t in range(count):
            ahead, behind = t * width, (count - 1 - t) * width
            if t == 0 and self.opens:
                self.begin(self.emissions, self.prior, alpha)
            else:
                self.log_scale += step(
                    self, &self.transitions.forward, alpha + ahead - width, self.emissions + ahead,
                    self.prior, alpha + ahead, &self.trial.forward_top,
                )
            if t == 0 and self.closes:
                self.begin(self.emissions + behind, self.beta + behind, self.later + behind)
            else:
                step(
                    self, &self.transitions.backward, self.later + behind + width,
                    self.emissions + behind, self.beta + behind, self.later + behind,
                    &self.trial.backward_top,
                )
            if self.trial.failed:
                return
        memcpy(self.carried, self.later, width * sizeof(double))
        memcpy(self.alpha, self.alpha + count * width, width * sizeof(double))

    cdef void combine(self, bint linear, bint count_transitions) noexcept nogil:
        """Turn the block's messages into posteriors, and into uses of transitions."""
        cdef ptrdiff_t width = self.width, count = self.count, moves = count - self.closes
        cdef double* alpha = self.alpha + width
        if linear:
            self.kernels.linear_posteriors(alpha, self.beta, self.states, count, self.posteriors)
            if count_transitions:
                self.kernels.linear_transitions(
                    self.states, self.posteriors, self.beta, self.later + width, moves,
                    self.matrix_uses,
                )
        else:
            self.kernels.log_posteriors(alpha, self.beta, self.states, count, self.posteriors)
            if count_transitions:
                self.kernels.log_transitions(
                    &self.transitions.backward.bands, self.posteriors, self.beta,
                    self.later + width, moves, self.band_uses,
                )

    cdef bint start_trial(self, bint both_ways) noexcept nogil:
        """Move this block to scaled probabilities, if they stand a chance of being exact."""
        cdef Trial* trial = &self.trial
        if not trial.allowed or self.opens or self.closes or is_hopeless(self.alpha, self.states):
            return False
        if both_ways and is_hopeless(self.carried, self.states):
            return False
        trial.log_scale, trial.forward_top, trial.backward_top = self.log_scale, 1, 1
        self.log_scale += exponentiate(self.alpha, self.states, trial.alpha)
        if both_ways:
            exponentiate(self.carried, self.states, trial.carried)
        self.emissions, trial.emissions = trial.emissions, self.emissions
        self.kernels.level(self.scores, self.states, BLOCK, True, self.tops)
        self.kernels.transpose(self.scores, PITCH, self.states, BLOCK, self.emissions, self.width)
        self.linear = trial.running = True
        return True

    cdef bint finish_trial(self, bint both_ways) noexcept nogil:
        """Go back to the log domain: after the block if it was exact, and otherwise before it."""
        cdef Trial* trial = &self.trial
        cdef bint exact = not trial.failed
        self.emissions, trial.emissions = trial.emissions, self.emissions
        self.linear = trial.running = trial.failed = False
        cdef const float* last = self.emissions + (BLOCK - 1) * self.width
        if exact:
            take_logarithms(self.prior, last, self.states, self.alpha)
            if both_ways:
                take_logarithms(self.beta, self.emissions, self.states, self.carried)
        else:
            self.log_scale = trial.log_scale
            memcpy(self.alpha, trial.alpha, self.states * sizeof(double))
            if both_ways:
                memcpy(self.carried, trial.carried, self.states * sizeof(double))
        return exact

    cdef double log_likelihood(self, ptrdiff_t model) noexcept nogil:
        """In nats, after the block that closes a sequence; -inf if no path fits it."""
        cdef ptrdiff_t j
        cdef ptrdiff_t first = self.transitions.first[model]
        cdef ptrdiff_t stop = self.transitions.first[model + 1]
        cdef double top = 0 if self.linear else -INFINITY, mass = 0
        if not self.linear:
            for j in range(first, stop):
                top = max(top, self.alpha[j])
            if top == -INFINITY:
                return top
        for j in range(first, stop):
            if self.linear:
                mass += self.alpha[j]
            elif self.alpha[j] - top > -DBL_MANT_DIG:
                mass += exp2(self.alpha[j] - top)
        return (self.log_scale + top + log2(mass)) * M_LN2

    cdef void write_transitions(self, double* counts) noexcept nogil:
        """Write the expected uses of transitions so far into a zeroed (states, states) matrix."""
        cdef const Bands* bands = &self.transitions.backward.bands
        cdef ptrdiff_t i, j, k
        for i in range(self.states):
            for j in range(self.states if self.matrix_uses != NULL else 0):
                k = i * self.width + j
                counts[i * self.states + j] = (
                    self.matrix_uses[k] * self.transitions.forward.matrix[k]
                )
            if self.band_uses == NULL:
                continue
            for k in range(bands.first[i // PAD], bands.first[i // PAD + 1]):
                if bands.weights[k * PAD + i % PAD] > -INFINITY:
                    j = bands.offsets[k] + (i if bands.diagonal else 0)
                    counts[i * self.states + j] += self.band_uses[k * PAD + i % PAD]

    cdef double trace_back(self, const int* offsets, ptrdiff_t length,
                           Py_ssize_t* path) noexcept nogil:
        """Write the best path, and return its log probability in nats."""
        cdef bint diagonal = self.transitions.forward.bands.diagonal
        cdef ptrdiff_t t, j, state = 0
        for j in range(self.states):
            if self.alpha[j] > self.alpha[state]:
                state = j
        path[length - 1] = state
        for t in range(length - 1, 0, -1):
            state = offsets[t * self.states + state] + (state if diagonal else 0)
            path[t - 1] = state
        return (self.log_scale + self.alpha[path[length - 1]]) * M_LN2
