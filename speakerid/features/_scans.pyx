"""Single passes along a recording's frames, each of which would cost NumPy many calls."""

from libc.math cimport INFINITY, log10, logf, pow, sqrtf
from libc.stdint cimport uint8_t

import numpy as np


cdef int require(bint sizes_agree) except -1:
    if not sizes_agree:
        raise ValueError("the arrays' sizes do not agree")
    return 0


def run_edges(const uint8_t[:] flags):
    """Return where each run of true values starts and then where it stops, in turn."""
    result = np.empty(flags.shape[0] + 1, np.intp)
    cdef Py_ssize_t[::1] edges = result
    cdef Py_ssize_t t, count = 0
    for t in range(flags.shape[0] + 1):
        if (t < flags.shape[0] and flags[t] != 0) != count % 2:
            edges[count] = t
            count += 1
    return result[:count]


def widened(const uint8_t[:] flags, Py_ssize_t reach):
    """Say of each frame whether a true one lies within `reach` frames of it."""
    require(reach >= 0)
    result = np.zeros(flags.shape[0], bool)
    cdef uint8_t[::1] near = result
    cdef Py_ssize_t t, marked = 0
    for t in range(flags.shape[0]):
        if flags[t]:
            marked = max(marked, t - reach)
            while marked < min(t + reach + 1, flags.shape[0]):
                near[marked] = True
                marked += 1
    return result


def sustained_peak(const float[::1] values, Py_ssize_t frames):
    """Return the highest value that so many frames in a row all reach."""
    cdef float peak = -INFINITY, least
    cdef Py_ssize_t start, t
    require(frames > 0)
    for start in range(values.shape[0] - frames + 1):
        least = INFINITY
        for t in range(start, start + frames):
            least = min(least, values[t])
        peak = max(peak, least)
    return peak


def above_noise(const float[:, :] bands, const float[:] noise, double silence):
    """Return each frame's mean rise over the noise and its level without the noise, in dB.

    The rise is a running median of three, which neither spreads a click nor blunts an onset.
    """
    cdef Py_ssize_t frames = bands.shape[0], t, band
    require(frames > 0 and noise.shape[0] == bands.shape[1])
    rises, levels = np.empty(frames, np.float32), np.empty(frames, np.float32)
    cdef float[::1] rise = rises, level = levels
    cdef double ratio, excess
    cdef float before, after
    for t in range(frames):
        ratio, excess = 1, silence
        for band in range(noise.shape[0]):
            ratio *= max(bands[t, band] / noise[band], 1)
            excess += max(bands[t, band] - noise[band], 0)
        rise[t], level[t] = 10 * log10(ratio) / noise.shape[0], 10 * log10(excess)
    before = rise[0]
    for t in range(frames - 1):
        after = rise[t + 1]
        before, rise[t] = rise[t], min(max(rise[t], min(before, after)), max(before, after))
    return rises, levels


def measure_peaks(const float[:, :] power, const Py_ssize_t[::1] highest, Py_ssize_t reach):
    """Return each frame's peak in fractional bins, and the power within `reach` bins of it.

    `highest` has each frame's highest bin. Bins wrap around below zero.
    """
    cdef Py_ssize_t bins = power.shape[1], t, peak, k
    require(highest.shape[0] == power.shape[0] and 0 < reach < bins)
    places, lobes = np.empty(power.shape[0], np.float32), np.zeros(power.shape[0], np.float32)
    cdef float[::1] place = places, lobe = lobes
    cdef float below, top, above
    for t in range(power.shape[0]):
        peak = min(max(highest[t], 0), bins - 1 - reach)
        for k in range(peak - reach, peak + reach + 1):
            lobe[t] += power[t, k if k >= 0 else k + bins]
        below = logf(power[t, peak - 1 if peak else bins - 1] + 1e-20)
        top, above = logf(power[t, peak] + 1e-20), logf(power[t, peak + 1] + 1e-20)
        # The vertex of the parabola through three bins.
        place[t] = peak + (below - above) / min(2 * (below + above) - 4 * top, -1e-3)
    return places, lobes


def add_echo(
    float[:, ::1] power,
    double decay,
    double strength,
    Py_ssize_t longest,
    const float[:, ::1] beating,
    const float[::1] looks,
    float least,
):
    """Add to (frames, bands) powers their echo, and its interference with them.

    Each frame echoes as `strength * decay ** min(lag, longest)`. `beating` is the interference in
    standard deviations, which leaves at least the share `least`.
    """
    cdef Py_ssize_t frames = power.shape[0], bands = power.shape[1], t, band
    require(beating.shape[0] == frames and beating.shape[1] == bands == looks.shape[0])
    require(longest >= 0)
    cdef const float[:, ::1] direct = power.copy()
    cdef double[::1] tail = np.zeros(bands), old = np.zeros(bands)
    cdef double lasting = (1 - decay) * pow(decay, longest)
    cdef float echo, total, spread
    with nogil:
        for t in range(frames):
            if t > longest:
                for band in range(bands):
                    old[band] += direct[t - longest - 1, band]
            # Frames that have stopped decaying get back what each step takes from them.
            for band in range(bands):
                tail[band] = decay * tail[band] + direct[t, band] + lasting * old[band]
            for band in range(bands):
                echo = <float>(strength * tail[band])
                total = direct[t, band] + echo
                spread = sqrtf(<float>2 * direct[t, band] * echo / looks[band])
                power[t, band] = max(total + spread * beating[t, band], least * total)
