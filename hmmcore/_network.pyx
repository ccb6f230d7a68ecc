"""What Python calls: scores, paths, posteriors and Baum-Welch sums, all without the GIL."""

cimport cython
from libc.string cimport memcpy

from hmmcore._emissions cimport Densities
from hmmcore._passes cimport Pass, possible
from hmmcore._simd cimport PAD
from hmmcore._transitions cimport Transitions

import numpy as np


@cython.final
cdef class Network:
    """The packed parameters of one model, or of several that are scored together. Immutable.

    Methods take frames X and `bounds`: sequence i is X[bounds[i]:bounds[i + 1]]. Outputs that are
    passed in have a row for each frame of X. Only `score` serves several models.
    """

    cdef readonly Densities densities
    cdef Transitions transitions

    def __cinit__(self, list chains, Densities densities not None):
        self.densities = densities
        self.transitions = Transitions(chains)
        if densities.states != self.transitions.states:
            raise ValueError(f"expected {self.transitions.states} states, got {densities.states}")

    def score(self, X, const Py_ssize_t[::1] bounds):
        """The log-likelihood of each sequence under each model: shape (sequences, models)."""
        cdef Pass run = Pass(self.densities.read(X, False), self.transitions, 0, False)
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
        cdef Pass run = Pass(self.densities.read(X, False), self.transitions, 0, True)
        cdef int[::1] offsets = np.empty(longest(bounds) * self.densities.states + PAD, np.intc)
        cdef ptrdiff_t i, length
        cdef double total = 0
        with nogil:
            for i in range(bounds.shape[0] - 1):
                length = bounds[i + 1] - bounds[i]
                run.forward(bounds[i], bounds[i + 1], &offsets[0])
                possible(run.trellis.log_likelihood(0), length)
                total += run.trellis.trace_back(&offsets[0], length, &path[bounds[i]])
        return total

    def state_posteriors(self, X, const Py_ssize_t[::1] bounds, double[:, ::1] posteriors,
                         double[:, ::1] transitions=None):
        """Write each state's posterior and, if asked, the expected uses of transitions into a
        matrix of zeros. Returns the log-likelihood.
        """
        cdef ptrdiff_t i, smoothed = longest(bounds)
        cdef Pass run = Pass(self.densities.read(X, False), self.transitions, smoothed, False)
        cdef bint counting = transitions is not None
        cdef double total = 0
        with nogil:
            for i in range(bounds.shape[0] - 1):
                total += run.smooth(bounds[i], bounds[i + 1], counting, &posteriors[0, 0])
            if counting:
                run.trellis.write_transitions(&transitions[0, 0])
        return total

    def filter(self, X, carried):
        """Go on from what an earlier call `carried`, or start if that is None.

        Returns each state's posterior given the frames so far, their log-likelihood, and what to
        carry to the next call.
        """
        cdef Pass run = Pass(self.densities.read(X, False), self.transitions, 1, False)
        cdef double[:, ::1] posteriors = np.empty((run.emissions.total, self.densities.states))
        cdef size_t row_bytes = self.transitions.width * sizeof(double)
        cdef bint opens = carried is None
        cdef bytes message
        if not opens:
            message, run.trellis.log_scale = carried
            memcpy(run.trellis.alpha, <const char*>message, min(<size_t>len(message), row_bytes))
        with nogil:
            run.filter(opens, &posteriors[0, 0])
        carried = (<const char*>run.trellis.alpha)[:row_bytes], run.trellis.log_scale
        return posteriors.base, run.trellis.log_likelihood(0), carried

    def accumulate(self, X, const Py_ssize_t[::1] bounds, const float[::1] weights=None):
        """The fields of Statistics that follow `origin`, before `densities.in_data_units`.

        Only one state allows `weights`. Its starts and transitions depend on the lengths alone,
        and are left at zero.
        """
        cdef ptrdiff_t i, states = self.densities.states, last = bounds.shape[0] - 1
        cdef ptrdiff_t smoothed = longest(bounds) if states > 1 else 0
        cdef Pass run = Pass(self.densities.read(X, True), self.transitions, smoothed, False)
        cdef const float* importance = NULL
        cdef double[::1] starts = np.empty(states)
        cdef double[:, ::1] transitions = np.zeros((states, states))
        cdef double total = 0
        if weights is not None:
            importance = &weights[0]
        with nogil:
            if states == 1:
                total = run.add_independent(bounds[0], bounds[last], importance)
            else:
                for i in range(last):
                    total += run.smooth(bounds[i], bounds[i + 1], True, NULL)
                run.trellis.write_transitions(&transitions[0, 0])
            memcpy(&starts[0], run.starts, states * sizeof(double))
        frames = bounds[last] - bounds[0]
        return *run.emissions.sums(), starts.base, transitions.base, total, frames


cdef ptrdiff_t longest(const Py_ssize_t[::1] bounds) noexcept:
    cdef ptrdiff_t i, length = 0
    for i in range(bounds.shape[0] - 1):
        length = max(length, bounds[i + 1] - bounds[i])
    return length
