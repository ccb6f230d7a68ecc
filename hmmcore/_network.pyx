"""What Python calls: scores, paths, posteriors and Baum-Welch sums, all without the GIL."""

cimport cython
from libc.math cimport M_LN2
from libc.string cimport memcpy

from hmmcore._emissions cimport Emissions, Mixtures
from hmmcore._passes cimport Pass, possible
from hmmcore._simd cimport BLOCK, PAD, PITCH
from hmmcore._transitions cimport Transitions

import numpy as np


@cython.final
cdef class Network:
    """The packed parameters of one model, or of several that are scored together. Immutable.

    Every method takes frames X and `bounds`: sequence i is X[bounds[i]:bounds[i + 1]]. Outputs
    that are passed in have a row for each frame of X. Only `score` serves several models.
    """

    cdef Mixtures mixtures
    cdef Transitions transitions
    cdef ptrdiff_t n_mix

    def __cinit__(self, list models):
        self.mixtures = Mixtures(models)
        self.transitions = Transitions(models)
        self.n_mix = models[0].weights.shape[1]

    def score(self, X, const Py_ssize_t[::1] bounds):
        """The log-likelihood of each sequence under each model: shape (sequences, models)."""
        cdef Pass run = Pass(Emissions(self.mixtures, X, False, False), self.transitions, 0, False)
        cdef double[:, ::1] scores = np.empty((bounds.shape[0] - 1, self.transitions.models))
        cdef ptrdiff_t i, model
        with nogil:
            for i in range(scores.shape[0]):
                run.forward(bounds[i], bounds[i + 1], NULL)
                for model in range(scores.shape[1]):
                    scores[i, model] = run.trellis.log_likelihood(model)
        return scores.base

    def decode(self, X, const Py_ssize_t[::1] bounds, Py_ssize_t[::1] path):
        """Write the best path, and return its log probability."""
        cdef Pass run = Pass(Emissions(self.mixtures, X, False, False), self.transitions, 0, True)
        cdef int[::1] offsets = np.empty(longest(bounds) * self.mixtures.states + PAD, np.intc)
        cdef ptrdiff_t i, length
        cdef double best, total = 0
        with nogil:
            for i in range(bounds.shape[0] - 1):
                length = bounds[i + 1] - bounds[i]
                run.forward(bounds[i], bounds[i + 1], &offsets[0])
                best = run.trellis.trace_back(&offsets[0], length, &path[bounds[i]])
                total += possible(best, length)
        return total

    def state_posteriors(self, X, const Py_ssize_t[::1] bounds, double[:, ::1] posteriors):
        """Write each state's posterior, and return the log-likelihood."""
        cdef Emissions emissions = Emissions(self.mixtures, X, False, False)
        cdef Pass run = Pass(emissions, self.transitions, longest(bounds), False)
        cdef ptrdiff_t i
        cdef double total = 0
        with nogil:
            for i in range(bounds.shape[0] - 1):
                total += run.smooth(bounds[i], bounds[i + 1], &posteriors[0, 0])
        return total

    def accumulate(self, X, const Py_ssize_t[::1] bounds):
        """The fields of Statistics that follow `origin`.

        With one state, starts and transitions depend on the lengths alone, and are left at zero.
        """
        cdef ptrdiff_t i, states = self.mixtures.states, last = bounds.shape[0] - 1
        cdef Emissions emissions = Emissions(self.mixtures, X, True, True)
        cdef ptrdiff_t smoothed = longest(bounds) if states > 1 else 0
        cdef Pass run = Pass(emissions, self.transitions, smoothed, False)
        cdef double[:, ::1] counts = np.zeros((states, self.n_mix))
        cdef double[:, :, ::1] first = np.zeros((states, self.n_mix, self.mixtures.features))
        cdef double[:, :, ::1] second = np.zeros((states, self.n_mix, self.mixtures.features))
        cdef double[::1] starts = np.empty(states)
        cdef double[:, ::1] transitions = np.zeros((states, states))
        cdef double total = 0
        with nogil:
            if states == 1:
                total = run.add_independent(bounds[0], bounds[last])
            else:
                for i in range(last):
                    total += run.smooth(bounds[i], bounds[i + 1], NULL)
                run.trellis.write_transitions(&transitions[0, 0])
            memcpy(&starts[0], run.starts, states * sizeof(double))
            emissions.write_moments(counts, first, second)
        frames = bounds[last] - bounds[0]
        return counts.base, first.base, second.base, starts.base, transitions.base, total, frames

    def score_frames(self, X, const Py_ssize_t[::1] bounds, double[::1] densities=None,
                     double[:, ::1] posteriors=None, Py_ssize_t[::1] labels=None):
        """For a one-state model, write log densities, components' posteriors or the best one."""
        cdef bint keep_shares = posteriors is not None or labels is not None
        cdef Emissions emissions = Emissions(self.mixtures, X, keep_shares, False)
        cdef ptrdiff_t t, g, count, start = bounds[0], stop = bounds[bounds.shape[0] - 1]
        cdef ptrdiff_t gaussians = self.mixtures.gaussians
        cdef const ptrdiff_t* slots = self.mixtures.slots
        cdef const float* shares = emissions.shares
        cdef float[BLOCK] scores
        cdef int[BLOCK] best
        with nogil:
            while start < stop:
                count = min(stop - start, BLOCK)
                emissions.score(start, count, keep_shares, scores)
                if densities is not None:
                    for t in range(count):
                        densities[start + t] = (scores[t] + self.mixtures.log_unit) * M_LN2
                if posteriors is not None:
                    for t in range(count):
                        for g in range(gaussians):
                            posteriors[start + t, slots[g]] = shares[g * PITCH + t]
                if labels is not None:
                    emissions.frames.kernels.pick_best(shares, gaussians, count, scores, best)
                    for t in range(count):
                        labels[start + t] = slots[best[t]]
                start += BLOCK


cdef ptrdiff_t longest(const Py_ssize_t[::1] bounds) noexcept:
    cdef ptrdiff_t i, length = 0
    for i in range(bounds.shape[0] - 1):
        length = max(length, bounds[i + 1] - bounds[i])
    return length
