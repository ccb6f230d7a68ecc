"""Viterbi through left-to-right chains of states, which a path may enter and leave at any frame."""

from libc.math cimport INFINITY
from libc.string cimport memcpy

import numpy as np


cdef struct Moves:
    float stay, advance, skip


cdef inline void step(Moves moves, ptrdiff_t size, const float* ratios, const float* before,
                      float* after, int* steps) noexcept nogil:
    """Advance one chain by a frame, and note by how many states each best path moved.

    A path that enters now comes from state -1, and brings the filler's ratio, which is zero.
    """
    cdef ptrdiff_t j
    cdef float stayed, advanced, skipped, better
    for j in range(2):
        stayed = before[j] + moves.stay
        advanced = before[0] + moves.advance if j else 0
        after[j] = ratios[j] + max(stayed, advanced)
        steps[j] = advanced >= stayed
    # Free of branches, so that the compiler makes it a vector loop.
    for j in range(2, size):
        stayed = before[j] + moves.stay
        advanced = before[j - 1] + moves.advance
        skipped = before[j - 2] + moves.skip
        better = max(stayed, advanced)
        after[j] = ratios[j] + max(better, skipped)
        steps[j] = <int>(skipped > better) + (<int>(skipped > better) | <int>(advanced >= stayed))


cdef inline void grow_older(ptrdiff_t size, const int* steps, const int* before,
                            int* after) noexcept nogil:
    cdef ptrdiff_t j
    cdef int stayed, advanced, skipped
    after[0] = 1 if steps[0] else 1 + before[0]
    after[1] = 1 + before[1 - steps[1]]
    for j in range(2, size):
        stayed, advanced, skipped = before[j], before[j - 1], before[j - 2]
        stayed = advanced if steps[j] == 1 else stayed
        after[j] = 1 + (skipped if steps[j] == 2 else stayed)


def pass_tokens(Moves moves, const Py_ssize_t[::1] bounds, const float[:, ::1] ratios,
                float[:, ::1] scores, int[:, ::1] ages):
    """Update each state's best score, and how many frames its path has lasted.

    Both are in row 0 of their arrays; row 1 is scratch. Returns them for each chain's last state,
    as (frames, chains).
    """
    cdef ptrdiff_t frames = ratios.shape[0], chains = bounds.shape[0] - 1
    cdef float[:, ::1] end_scores = np.empty((frames, chains), np.float32)
    cdef int[:, ::1] end_ages = np.empty((frames, chains), np.intc)
    cdef int[::1] steps = np.empty(scores.shape[1], np.intc)
    cdef ptrdiff_t t, chain, first, size, old, new
    with nogil:
        for t in range(frames):
            old, new = t % 2, 1 - t % 2
            for chain in range(chains):
                first, size = bounds[chain], bounds[chain + 1] - bounds[chain]
                step(moves, size, &ratios[t, first], &scores[old, first], &scores[new, first],
                     &steps[0])
                grow_older(size, &steps[0], &ages[old, first], &ages[new, first])
                end_scores[t, chain] = scores[new, first + size - 1]
                end_ages[t, chain] = ages[new, first + size - 1]
        if frames % 2:
            memcpy(&scores[0, 0], &scores[1, 0], scores.shape[1] * sizeof(float))
            memcpy(&ages[0, 0], &ages[1, 0], ages.shape[1] * sizeof(int))
    return end_scores.base, end_ages.base


def best_paths(Moves moves, const Py_ssize_t[::1] bounds, const float[:, ::1] ratios):
    """Each chain's state in each frame of its best path, and -1 elsewhere: (chains, frames)."""
    cdef ptrdiff_t frames = ratios.shape[0], chains = bounds.shape[0] - 1
    cdef ptrdiff_t t, chain, first, size, j, last, longest = 0
    for chain in range(chains):
        longest = max(longest, bounds[chain + 1] - bounds[chain])
    cdef Py_ssize_t[:, ::1] paths = np.empty((chains, frames), np.intp)
    cdef float[:, ::1] scores = np.empty((2, longest), np.float32)
    cdef int[:, ::1] steps = np.empty((frames, longest), np.intc)
    cdef float best
    with nogil:
        paths[:, :] = -1
        for chain in range(chains):
            first, size = bounds[chain], bounds[chain + 1] - bounds[chain]
            scores[0, :] = -INFINITY
            best, last = -INFINITY, -1
            for t in range(frames):
                step(moves, size, &ratios[t, first], &scores[t % 2, 0], &scores[1 - t % 2, 0],
                     &steps[t, 0])
                if scores[1 - t % 2, size - 1] > best:
                    best, last = scores[1 - t % 2, size - 1], t
            j = size - 1
            while last >= 0 and j >= 0:
                paths[chain, last] = j
                j -= steps[last, j]
                last -= 1
    return paths.base
