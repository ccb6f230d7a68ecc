"""Viterbi through left-to-right chains of states, which a path may enter and leave at any frame."""

from libc.math cimport INFINITY

import numpy as np


cdef struct Moves:
    float stay, advance, skip


cdef inline void step(Moves moves, ptrdiff_t size, const float* ratios, const float* before,
                      float* after) noexcept nogil:
    """Advance one chain by a frame. A path that enters now brings the filler's ratio, zero."""
    cdef ptrdiff_t j
    after[0] = max(before[0] + moves.stay, 0) + ratios[0]
    after[1] = max(before[1] + moves.stay, before[0] + moves.advance) + ratios[1]
    for j in range(2, size):
        after[j] = ratios[j] + max(
            before[j] + moves.stay, before[j - 1] + moves.advance, before[j - 2] + moves.skip
        )


cdef inline ptrdiff_t source(Moves moves, ptrdiff_t j, const float* before) noexcept nogil:
    """The state from which `step` reached state j, or -1 for the filler."""
    cdef float stayed = before[j] + moves.stay
    cdef float advanced = before[j - 1] + moves.advance if j else 0
    cdef float skipped = before[j - 2] + moves.skip if j > 1 else -INFINITY
    return j - (2 if skipped > max(stayed, advanced) else <ptrdiff_t>(advanced >= stayed))


def pass_tokens(Moves moves, const Py_ssize_t[::1] bounds, const float[:, ::1] ratios,
                float[::1] scores, int[::1] ages):
    """Update each state's best score, and how many frames its path has lasted.

    Returns both for each chain's last state, as (frames, chains).
    """
    cdef ptrdiff_t frames = ratios.shape[0], chains = bounds.shape[0] - 1
    cdef float[:, ::1] end_scores = np.empty((frames, chains), np.float32)
    cdef int[:, ::1] end_ages = np.empty((frames, chains), np.intc)
    cdef float[::1] after = np.empty(scores.shape[0], np.float32)
    cdef ptrdiff_t t, chain, first, size, j, origin
    with nogil:
        for t in range(frames):
            for chain in range(chains):
                first, size = bounds[chain], bounds[chain + 1] - bounds[chain]
                step(moves, size, &ratios[t, first], &scores[first], &after[0])
                for j in range(size - 1, -1, -1):
                    origin = source(moves, j, &scores[first])
                    ages[first + j] = 1 + (ages[first + origin] if origin >= 0 else 0)
                    scores[first + j] = after[j]
                end_scores[t, chain] = scores[first + size - 1]
                end_ages[t, chain] = ages[first + size - 1]
    return end_scores.base, end_ages.base


def best_paths(Moves moves, const Py_ssize_t[::1] bounds, const float[:, ::1] ratios):
    """Each chain's state in each frame of its best path, and -1 elsewhere: (chains, frames)."""
    cdef ptrdiff_t frames = ratios.shape[0], chains = bounds.shape[0] - 1
    cdef Py_ssize_t[:, ::1] paths = np.full((chains, frames), -1, np.intp)
    cdef float[:, ::1] trellis = np.empty((frames + 1, np.diff(bounds).max()), np.float32)
    cdef ptrdiff_t t, chain, first, size, j, stop
    trellis[0, :] = -INFINITY
    with nogil:
        for chain in range(chains):
            first, size, stop = bounds[chain], bounds[chain + 1] - bounds[chain], 0
            for t in range(frames):
                step(moves, size, &ratios[t, first], &trellis[t, 0], &trellis[t + 1, 0])
                if trellis[t + 1, size - 1] > trellis[stop, size - 1]:
                    stop = t + 1
            j = size - 1
            for t in range(stop - 1, -1, -1):
                paths[chain, t] = j
                j = source(moves, j, &trellis[t, 0])
                if j < 0:
                    break
    return paths.base
