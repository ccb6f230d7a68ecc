"""Draws state paths."""

from libc.math cimport INFINITY, exp, log

import numpy as np


def draw_path(const double[::1] startprob, const double[:, ::1] transmat, const double[::1] endprob,
              const double[::1] draws):
    """A state for each uniform draw, from the paths of that length that finish in an end state."""
    cdef ptrdiff_t t, i, length = draws.shape[0], states = startprob.shape[0]
    cdef bint free = np.all(endprob)
    # Row r has the log probability of finishing in an end state after r more steps.
    cdef double[:, ::1] finish = np.zeros((1 if free else length, states))
    cdef double[::1] odds = np.empty(states)
    cdef Py_ssize_t[::1] path = np.empty(length, np.intp)
    cdef const double* moves = &startprob[0]
    cdef double left
    for i in range(states):
        finish[0, i] = log(endprob[i])
    for t in range(1, finish.shape[0]):
        for i in range(states):
            finish[t, i] = weigh(&transmat[i, 0], &finish[t - 1, 0], odds)
    for t in range(length):
        if weigh(moves, &finish[0 if free else length - 1 - t, 0], odds) == -INFINITY:
            raise ValueError(f"no path of {length} frames reaches an end state")
        left = draws[t]
        for i in range(states):
            if odds[i] > 0:
                path[t] = i
                left -= odds[i]
                if left < 0:
                    break
        moves = &transmat[path[t], 0]
    return path.base


cdef double weigh(const double* moves, const double* finish, double[::1] odds) noexcept:
    """Set `odds` to moves * exp(finish), normalised, and return the log of their sum."""
    cdef ptrdiff_t j
    cdef double top = -INFINITY, total = 0
    for j in range(odds.shape[0]):
        if moves[j] > 0:
            top = max(top, finish[j])
    if top == -INFINITY:
        return top
    for j in range(odds.shape[0]):
        odds[j] = moves[j] * exp(finish[j] - top) if moves[j] > 0 else 0
        total += odds[j]
    for j in range(odds.shape[0]):
        odds[j] /= total
    return top + log(total)
