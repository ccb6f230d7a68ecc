"""Forward, backward and Viterbi, a block of frames at a time. The trellis sees only scores."""

cimport cython
from libc.float cimport DBL_MANT_DIG
from libc.math cimport INFINITY, M_LN2, exp2, log2
from libc.string cimport memcpy, memmove, memset

from hmmcore._scaling cimport (
    exponentiate, is_hopeless, mark_allowed, normalise, rescale, stayed_safe, take_logarithms
)
from hmmcore._simd cimport ARRIVALS, BLOCK, PAD, PITCH, Bands, active_kernels, advance, padded


@cython.final
cdef class Trellis(Buffers):
    """The working memory of one call.

    For each block, write log2 densities to `scores` (by series), call `take_block`, and then
    `forward`, `filter` or `smooth`. Row 0 of `alpha` carries the forward message between blocks.
    """

    def __cinit__(self, Transitions transitions, ptrdiff_t frames, bint smoothing=False,
                  bint maximising=False):
        cdef ptrdiff_t i, rows = padded(min(frames, BLOCK))
        self.kernels = active_kernels()
        self.transitions = transitions
        self.states, self.width = transitions.states, transitions.width
        self.linear = transitions.linear and not maximising
        self.trial.allowed = transitions.worth_trying_linear and not maximising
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
        if smoothing and transitions.chain:
            self.arrivals = self.doubles(rows * ARRIVALS)
        elif smoothing:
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

    cdef void take_block(self, ptrdiff_t count, double log_factor, bint opens,
                         bint closes) noexcept nogil:
        """Turn `scores` into `emissions`, for a block that may open or close its sequence.

        Every path through the block lacks the term `log_factor`.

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
        self.log_scale += log_factor
        if self.transitions.models == 1:
            self.kernels.level(self.scores, self.states, count, self.linear, self.tops)
            self.log_scale += self.kernels.sum(self.tops, count)
        self.kernels.transpose(self.scores, PITCH, self.states, count, self.emissions, self.width)

    cdef void begin(self, const float* emission, double* prior, double* message) noexcept nogil:
        cdef ptrdiff_t j
        for j in range(self.width):
            prior[j] = 1 if self.linear else 0
            message[j] = emission[j] if j < self.states else 0 if self.linear else -INFINITY

    cdef void run(self, Sweep* sweeps, int ways, ptrdiff_t count) noexcept nogil:
        """Sum over paths for `count` frames. Two ways run in one loop, and fill each other's waits.
        """
        cdef ptrdiff_t _, way
        if self.transitions.small and self.linear:
            self.kernels.linear_sweep(sweeps, ways, count)
        elif self.transitions.small:
            self.kernels.log_sweep(sweeps, ways, count)
        else:
            for _ in range(count):
                for way in range(ways):
                    self.step(sweeps + way)
                if sweeps[0].unsafe or sweeps[ways - 1].unsafe:
                    break
        self.trial.failed = sweeps[0].unsafe or sweeps[ways - 1].unsafe

    cdef inline void step(self, Sweep* sweep) noexcept nogil:
        if self.linear:
            self.kernels.linear_step(
                sweep.matrix, self.states, sweep.previous, sweep.emissions, sweep.priors,
                sweep.messages,
            )
            if self.trial.running:
                sweep.unsafe |= not stayed_safe(sweep.priors, self.states, &sweep.top)
            sweep.log_scale += rescale(sweep.priors, self.states, sweep.messages, &sweep.top)
        else:
            self.kernels.log_step(
                sweep.bands, sweep.previous, sweep.emissions,
                sweep.priors if sweep.prior_pitch else NULL, sweep.messages,
            )
        advance(sweep)

    cdef Sweep forward_sweep(self, bint keep) noexcept nogil:
        """Set out from row 0 of `alpha`. With `keep`, frame t's message goes to row t + 1."""
        cdef Sweep sweep = Sweep(
            bands=&self.transitions.forward.bands, matrix=self.transitions.forward.matrix,
            emissions=self.emissions, pitch=self.width, previous=self.alpha,
            priors=self.prior, prior_pitch=0,
            messages=self.alpha + self.width, message_pitch=self.width if keep else 0,
            log_scale=0, top=self.trial.running, unsafe=False, arrivals=NULL,
        )
        if self.opens:
            self.begin(sweep.emissions, sweep.priors, sweep.messages)
            advance(&sweep)
        return sweep

    cdef void carry(self, const Sweep* sweep) noexcept nogil:
        """Keep where a forward sweep ended, for the next block."""
        self.log_scale += sweep.log_scale
        memmove(self.alpha, sweep.previous, self.width * sizeof(double))

    cdef void forward(self) noexcept nogil:
        if self.start_trial(False):
            self.run_forward(False)
            if self.finish_trial(False):
                return
        self.run_forward(False)

    cdef void run_forward(self, bint keep) noexcept nogil:
        cdef Sweep sweep = self.forward_sweep(keep)
        self.run(&sweep, 1, self.count - self.opens)
        self.carry(&sweep)

    cdef void maximise(self, int* offsets) noexcept nogil:
        """Keep the best path to each state, and record where it came from.

        Rows of `offsets` are not padded, so each step spills into rows that are yet to be written.
        """
        cdef Sweep sweep = self.forward_sweep(False)
        cdef ptrdiff_t t, first = self.opens
        if self.transitions.small:
            self.kernels.max_sweep(&sweep, self.count - first, offsets + first * self.states)
        else:
            for t in range(first, self.count):
                self.kernels.max_step(
                    sweep.bands, sweep.previous, sweep.emissions, offsets + t * self.states,
                    sweep.messages,
                )
                advance(&sweep)
        self.carry(&sweep)

    cdef void filter(self) noexcept nogil:
        """Fill `posteriors` given only the frames so far: what follows favours no state."""
        cdef ptrdiff_t i
        self.run_forward(True)
        for i in range(self.count * self.width):
            self.beta[i] = 1 if self.linear else 0
        self.combine(self.linear, False)

    cdef void smooth(self, bint count_transitions) noexcept nogil:
        """Fill `posteriors`. Blocks must come last to first, each with its own forward message."""
        if self.transitions.chain:
            self.smooth_chain()
            return
        cdef bint tried = self.start_trial(True)
        self.run_both_ways()
        cdef bint linear = self.finish_trial(True) if tried else self.linear
        if tried and not linear:
            self.run_both_ways()
        self.combine(linear, count_transitions)

    cdef void smooth_chain(self) noexcept nogil:
        """A short chain needs no backward messages: it carries posteriors from block to block."""
        cdef Sweep sweep = self.forward_sweep(False)
        memset(self.arrivals, 0, ARRIVALS * sizeof(double))  # nothing arrives at an opening frame
        sweep.arrivals = self.arrivals + self.opens * ARRIVALS
        self.run(&sweep, 1, self.count - self.opens)
        self.carry(&sweep)
        if self.closes:
            normalise(self.alpha, self.states, self.carried)
        self.kernels.chain_posteriors(
            sweep.bands, self.arrivals, self.count, self.carried, self.posteriors, self.band_uses
        )

    cdef void run_both_ways(self) noexcept nogil:
        cdef ptrdiff_t width = self.width, last = (self.count - 1) * self.width
        cdef Sweep[2] sweeps
        cdef Sweep* back = sweeps + 1
        sweeps[0] = self.forward_sweep(True)
        sweeps[1] = Sweep(
            bands=&self.transitions.backward.bands, matrix=self.transitions.backward.matrix,
            emissions=self.emissions + last, pitch=-width, previous=self.later + last + width,
            priors=self.beta + last, prior_pitch=-width,
            messages=self.later + last, message_pitch=-width,
            log_scale=0, top=self.trial.running, unsafe=False, arrivals=NULL,
        )
        memcpy(back.previous, self.carried, width * sizeof(double))
        if self.closes:
            self.begin(back.emissions, back.priors, back.messages)
            advance(back)
        if self.opens != self.closes:  # one way has taken its first frame, so the other catches up
            self.run(back if self.opens else sweeps, 1, 1)
        self.run(sweeps, 2, self.count - (self.opens or self.closes))
        memcpy(self.carried, self.later, width * sizeof(double))
        self.carry(sweeps)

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
        if not trial.allowed:
            return False
        if self.opens:
            mark_allowed(self.transitions.log_start, self.states, self.alpha)
        if self.closes and both_ways:
            mark_allowed(self.transitions.log_end, self.states, self.carried)
        if is_hopeless(self.alpha, self.states):
            return False
        if both_ways and is_hopeless(self.carried, self.states):
            return False
        trial.log_scale = self.log_scale
        self.log_scale += exponentiate(self.alpha, self.states, trial.alpha)
        if both_ways:
            exponentiate(self.carried, self.states, trial.carried)
        self.emissions, trial.emissions = trial.emissions, self.emissions
        self.kernels.level(self.scores, self.states, self.count, True, self.tops)
        self.kernels.transpose(
            self.scores, PITCH, self.states, self.count, self.emissions, self.width
        )
        self.linear = trial.running = True
        return True

    cdef bint finish_trial(self, bint both_ways) noexcept nogil:
        """Go back to the log domain: after the block if it was exact, and otherwise before it."""
        cdef Trial* trial = &self.trial
        cdef bint exact = not trial.failed
        self.emissions, trial.emissions = trial.emissions, self.emissions
        self.linear = trial.running = trial.failed = False
        cdef const float* last = self.emissions + (self.count - 1) * self.width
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
