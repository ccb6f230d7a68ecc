"""Runs frames through emissions and the trellis: scores, paths, posteriors and Baum-Welch sums."""

cimport cython
from libc.math cimport INFINITY, M_LN2
from libc.string cimport memcpy

from hmmcore._frames cimport Frames
from hmmcore._simd cimport BLOCK, PAD, PITCH, Buffers
from hmmcore._trellis cimport Trellis

import numpy as np


@cython.final
cdef class Network:
    """The packed parameters of one model, or of several that are scored together. Immutable.

    Every method takes frames X and `bounds`: sequence i is X[bounds[i]:bounds[i + 1]]. Methods
    other than `score` are for a single model. All of them release the GIL.
    """

    def __cinit__(self, list models):
        self.mixtures = Mixtures(models)
        self.transitions = Transitions(models)
        self.n_mix = models[0].weights.shape[1]

    def score(self, X, const Py_ssize_t[::1] bounds):
        """The log-likelihood of each sequence under each model: shape (sequences, models)."""
        cdef Pass run = Pass(self, X)
        cdef double[:, ::1] scores = np.empty((bounds.shape[0] - 1, self.transitions.models))
        cdef ptrdiff_t i, model
        with nogil:
            for i in range(scores.shape[0]):
                run.forward(bounds[i], bounds[i + 1], bounds[i + 1], NULL)
                for model in range(scores.shape[1]):
                    scores[i, model] = run.trellis.log_likelihood(model)
        return scores.base

    def decode(self, X, const Py_ssize_t[::1] bounds, Py_ssize_t[::1] path):
        """Write the best path into its frames' places, and return its log probability."""
        cdef Pass run = Pass(self, X, maximising=True)
        cdef ptrdiff_t i, start, stop, states = self.mixtures.states
        cdef double[::1] lattice = np.zeros(longest(bounds) * states + 3 * PAD)
        cdef double* best = &lattice[PAD]
        cdef double total = 0
        with nogil:
            for i in range(bounds.shape[0] - 1):
                start, stop = bounds[i], bounds[i + 1]
                while start < stop:
                    run.take_block(start, bounds[i], stop, False)
                    run.trellis.maximise(best + (start - bounds[i]) * states)
                    start += BLOCK
                total += possible(
                    run.trellis.trace_back(best, stop - bounds[i], &path[bounds[i]]), stop - bounds[i]
                )
        return total

    def state_posteriors(self, X, const Py_ssize_t[::1] bounds, double[:, ::1] posteriors):
        """Write posteriors (frames, states) into their frames' places. Returns the log-likelihood."""
        cdef Pass run = Pass(self, X, longest(bounds))
        cdef ptrdiff_t i
        cdef double total = 0
        with nogil:
            for i in range(bounds.shape[0] - 1):
                total += run.smooth(bounds[i], bounds[i + 1], &posteriors[0, 0])
        return total

    def mixture_scores(self, X, ptrdiff_t start, ptrdiff_t stop, double[::1] densities,
                       double[:, ::1] posteriors):
        """For a one-state model, write log densities or, if that is None, components' posteriors."""
        cdef Pass run = Pass(self, X, keep_shares=densities is None)
        cdef ptrdiff_t t, g, count
        with nogil:
            while start < stop:
                count = min(stop - start, BLOCK)
                run.score_block(start, count, densities is None)
                for t in range(count):
                    if densities is not None:
                        densities[start + t] = run.trellis.scores[t] * M_LN2
                        continue
                    for g in range(self.mixtures.gaussians):
                        posteriors[start + t, self.mixtures.slots[g]] = run.shares[g * PITCH + t]
                start += BLOCK

    def accumulate(self, X, const Py_ssize_t[::1] bounds):
        """Baum-Welch sums, in the order of the fields of Statistics that follow `origin`."""
        cdef Mixtures mixtures = self.mixtures
        cdef ptrdiff_t i, j, g, d, states = mixtures.states, features = mixtures.features
        cdef Pass run = Pass(self, X, longest(bounds) if states > 1 else 0, keep_shares=True)
        cdef double[:, ::1] counts = np.zeros((states, self.n_mix))
        cdef double[:, :, ::1] first = np.zeros((states, self.n_mix, features))
        cdef double[:, :, ::1] second = np.zeros((states, self.n_mix, features))
        cdef double[::1] starts = np.zeros(states)
        cdef double[:, ::1] transitions = np.zeros((states, states))
        cdef ptrdiff_t sequences = bounds.shape[0] - 1, frames = bounds[sequences] - bounds[0]
        cdef double total = 0, unit
        run.prepare_sums(&starts[0])
        with nogil:
            if states == 1:
                total = run.add_independent(bounds[0], bounds[sequences])
            else:
                for i in range(sequences):
                    total += run.smooth(bounds[i], bounds[i + 1], NULL)
                run.trellis.write_transitions(&transitions[0, 0])
            for j in range(states):
                for g in range(mixtures.first[j], mixtures.first[j + 1]):
                    i = mixtures.slots[g]
                    counts[j, i] = run.counts[g]
                    for d in range(features):
                        unit = 1 / mixtures.scale[d]
                        first[j, i, d] = run.first[g * mixtures.width + d] * unit
                        second[j, i, d] = run.second[g * mixtures.width + d] * unit * unit
        return counts.base, first.base, second.base, starts.base, transitions.base, total, frames


cdef ptrdiff_t longest(const Py_ssize_t[::1] bounds) noexcept:
    cdef ptrdiff_t i, length = 0
    for i in range(bounds.shape[0] - 1):
        length = max(length, bounds[i + 1] - bounds[i])
    return length


cdef double possible(double log_likelihood, ptrdiff_t length) except? -1 nogil:
    if log_likelihood == -INFINITY:
        with gil:
            raise ValueError(
                f"no path through the model fits a sequence of {length} frames: "
                "it is too short to reach an end state, or the transitions rule out that length"
            )
    return log_likelihood


@cython.final
cdef class Pass(Buffers):
    """The working memory of one call on a network."""

    cdef Mixtures mixtures
    cdef Frames frames
    cdef Trellis trellis
    cdef float* shares
    cdef double* checkpoints
    cdef double* counts
    cdef double* first
    cdef double* second
    cdef double* starts

    def __cinit__(self, Network network, X, ptrdiff_t longest_smoothed=0, bint keep_shares=False,
                  bint maximising=False):
        self.mixtures = network.mixtures
        self.frames = Frames(X, self.mixtures.features)
        self.trellis = Trellis(
            network.transitions, self.frames.total, longest_smoothed > 0, maximising
        )
        self.shares = self.floats(
            PITCH * (self.mixtures.gaussians if keep_shares else self.mixtures.widest)
        )
        self.checkpoints = self.doubles((longest_smoothed // BLOCK + 1) * self.trellis.width, True)

    cdef int prepare_sums(self, double* starts) except -1:
        self.counts = self.doubles(self.mixtures.gaussians, True)
        self.first = self.doubles(self.mixtures.gaussians * self.mixtures.width, True)
        self.second = self.doubles(self.mixtures.gaussians * self.mixtures.width, True)
        self.starts = starts
        return 0

    cdef int score_block(self, ptrdiff_t start, ptrdiff_t count, bint keep_shares) except -1 nogil:
        return self.mixtures.score(
            self.frames, start, count, keep_shares, self.shares, self.trellis.scores
        )

    cdef int take_block(self, ptrdiff_t start, ptrdiff_t opening, ptrdiff_t stop,
                        bint keep_shares) except -1 nogil:
        """Give the trellis the block at `start` of the sequence from `opening` to `stop`."""
        cdef ptrdiff_t count = min(stop - start, BLOCK)
        self.score_block(start, count, keep_shares)
        self.trellis.take_block(count, start == opening, start + count == stop)
        return 0

    cdef int forward(self, ptrdiff_t opening, ptrdiff_t stop, ptrdiff_t until,
                     double* checkpoints) except -1 nogil:
        """Run the blocks before `until`, saving the message that enters each following block."""
        cdef ptrdiff_t start = opening
        while start < until:
            self.take_block(start, opening, stop, False)
            self.trellis.forward()
            start += BLOCK
            if checkpoints != NULL:
                checkpoints += self.trellis.width
                memcpy(checkpoints, self.trellis.alpha, self.trellis.width * sizeof(double))
        return 0

    cdef double smooth(self, ptrdiff_t opening, ptrdiff_t stop, double* posteriors) except? -1 nogil:
        """Forward-backward on one sequence. Writes posteriors or, if that is NULL, adds to the sums.

        The forward pass keeps one message a block, and the backward pass recomputes each block
        from it. So memory is frames / BLOCK * states, and the work stays in cache.
        """
        cdef ptrdiff_t block, start, count, t, j, last = (stop - opening - 1) // BLOCK
        cdef ptrdiff_t states = self.trellis.states, width = self.trellis.width
        cdef double log_likelihood = 0
        cdef bint summing = posteriors == NULL
        self.forward(opening, stop, opening + last * BLOCK, self.checkpoints)
        for block in range(last, -1, -1):
            start = opening + block * BLOCK
            self.take_block(start, opening, stop, summing)
            memcpy(self.trellis.alpha, self.checkpoints + block * width, width * sizeof(double))
            self.trellis.smooth(summing)
            count = self.trellis.count
            if block == last:
                log_likelihood = possible(self.trellis.log_likelihood(0), stop - opening)
            if summing:
                self.frames.kernels.transpose(
                    self.trellis.posteriors, width, count, states, self.trellis.scores, PITCH
                )
                self.add_moments(count)
            else:
                for t in range(count):
                    for j in range(states):
                        posteriors[(start + t) * states + j] = self.trellis.posteriors[t * width + j]
        if summing:
            for j in range(states):
                self.starts[j] += self.trellis.posteriors[j]
        return log_likelihood

    cdef double add_independent(self, ptrdiff_t start, ptrdiff_t stop) except? -1 nogil:
        """With one state every frame is in it, and the trellis has nothing to do."""
        cdef ptrdiff_t t, count
        cdef double total = 0
        while start < stop:
            count = min(stop - start, BLOCK)
            self.score_block(start, count, True)
            total += self.frames.kernels.sum(self.trellis.scores, count)
            for t in range(BLOCK):
                self.trellis.scores[t] = 1
            self.add_moments(count)
            start += BLOCK
        return total * M_LN2

    cdef void add_moments(self, ptrdiff_t count) noexcept nogil:
        """Add the current block, whose state posteriors have replaced the trellis's scores."""
        cdef ptrdiff_t j, g, width = self.mixtures.width
        for j in range(self.mixtures.states):
            for g in range(self.mixtures.first[j], self.mixtures.first[j + 1]):
                self.counts[g] += self.frames.kernels.add_moments(
                    self.shares + g * PITCH, self.trellis.scores + j * PITCH, count,
                    self.frames.rows, width, self.mixtures.means + g * width,
                    self.first + g * width, self.second + g * width,
                )
