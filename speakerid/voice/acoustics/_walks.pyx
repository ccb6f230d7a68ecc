"""The two searches in which each step needs the one before: pitch by frame, and pulse by pulse."""

from libc.math cimport INFINITY, fabs, lrint, sqrt

import numpy as np

cdef double TINY = 1e-20
cdef double WEAKEST_MATCH = 0.3


def best_path(
    const double[:, ::1] merits, const double[:, ::1] octaves, double jump_cost, double switch_cost
):
    """Viterbi over each frame's candidates. The first is "unvoiced", and has no octave."""
    cdef Py_ssize_t frames = merits.shape[0], states = merits.shape[1], frame, state, source
    cdef double[:, ::1] totals = np.array(merits)
    cdef Py_ssize_t[:, ::1] sources = np.zeros((frames, states), np.intp)
    cdef Py_ssize_t[::1] path = np.empty(frames, np.intp)
    cdef double best, cost
    with nogil:
        for frame in range(1, frames):
            for state in range(states):
                best = -INFINITY
                for source in range(states):
                    if state and source:
                        cost = jump_cost * fabs(
                            octaves[frame, state - 1] - octaves[frame - 1, source - 1]
                        )
                    else:
                        cost = switch_cost if state or source else 0
                    if totals[frame - 1, source] - cost > best:
                        best = totals[frame - 1, source] - cost
                        sources[frame, state] = source
                totals[frame, state] += best
    path[frames - 1] = np.argmax(totals[frames - 1])
    for frame in range(frames - 1, 0, -1):
        path[frame - 1] = sources[frame, path[frame]]
    return np.asarray(path)


def walk_pulses(
    const double[::1] samples, const double[::1] periods, Py_ssize_t start, Py_ssize_t anchor
):
    """The pulses on both sides of the one at `anchor`, each found by matching its neighbour.

    `periods` holds the expected period at each sample of the stretch, which begins at `start`.
    """
    cdef Py_ssize_t stop = start + periods.shape[0]
    cdef double longest = np.max(periods), pulse, match = 0
    cdef int direction
    if np.min(periods) < 2 or start < 2 * longest + 3 or stop + 2 * longest + 3 > samples.shape[0]:
        raise ValueError("the stretch needs periods of 2 or more, and two of them on each side")
    cdef double[::1] matches = np.empty(<Py_ssize_t>longest + 4)
    pulses = [<double>anchor]
    for direction in (-1, 1):
        pulse = anchor
        while start <= pulse < stop:
            pulse += next_cycle(
                &samples[0], pulse, direction * periods[<Py_ssize_t>pulse - start], matches, &match
            )
            if match > WEAKEST_MATCH and start <= pulse < stop:
                pulses.append(pulse)
    return pulses


cdef double next_cycle(
    const double *samples, double pulse, double period, double[::1] matches, double *match
) noexcept nogil:
    """The shift near `period` (negative: backwards) at which the cycle recurs, and how well."""
    cdef Py_ssize_t length = lrint(fabs(period)) + 1, lag, best = 1
    cdef Py_ssize_t low = lrint(min(0.8 * period, 1.25 * period))
    cdef Py_ssize_t lags = lrint(max(0.8 * period, 1.25 * period)) - low + 3
    cdef const double *cycle = samples + lrint(pulse - fabs(period) / 2)
    cdef const double *other = cycle + low - 1
    cdef double own = dot(cycle, cycle, length), power = dot(other, other, length)
    for lag in range(lags):
        matches[lag] = dot(cycle, other + lag, length) / sqrt(fabs(power) * own + TINY)
        power += other[lag + length] * other[lag + length] - other[lag] * other[lag]
    for lag in range(2, lags - 1):
        if matches[lag] > matches[best]:
            best = lag
    cdef double before = matches[best - 1], peak = matches[best], after = matches[best + 1]
    if not (peak > before and peak >= after):
        match[0] = 0
        return period
    match[0] = peak
    return low + best - 1 + (after - before) / (2 * (2 * peak - before - after))


cdef inline double dot(const double *first, const double *second, Py_ssize_t length) noexcept nogil:
    """Four sums, so that no addition waits for the one before."""
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t at = 0
    while at + 4 <= length:
        a += first[at] * second[at]
        b += first[at + 1] * second[at + 1]
        c += first[at + 2] * second[at + 2]
        d += first[at + 3] * second[at + 3]
        at += 4
    for at in range(at, length):
        a += first[at] * second[at]
    return a + b + c + d
