# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Drives the vector FFT over a recording's frames."""

from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free


cdef extern from "fft_lanes.h" nogil:
    enum: LANES

    ctypedef struct Point:
        pass

    ctypedef struct Plan:
        Py_ssize_t length, hop, n
        float preemphasis
        const float *window
        const float *turns
        const int *reversed
        Point *points
        float *frame

    ctypedef void (*Transform)(const Plan *, const float *, int, float *) noexcept nogil
    Transform fastest_transform()


cdef Transform transform = fastest_transform()
cdef uintptr_t CACHE_LINE = 64


def fill_power_spectra(
    const float[::1] samples,
    Py_ssize_t hop,
    float preemphasis,
    const float[::1] window,
    const float[::1] turns,
    const int[::1] reversed_bits,
    float[:, ::1] power,
):
    """Fill `power`, (frames, n + 1). The caller sizes every array as fft_lanes.h describes."""
    cdef Py_ssize_t n = reversed_bits.shape[0], frames = power.shape[0], first = 0
    cdef void *scratch = calloc(CACHE_LINE + (n + 1) * sizeof(Point) + 2 * n * sizeof(float), 1)
    if scratch == NULL:
        raise MemoryError
    cdef Point *points = <Point *>((<uintptr_t>scratch + CACHE_LINE) & ~(CACHE_LINE - 1))
    cdef Plan plan = Plan(
        length=window.shape[0],
        hop=hop,
        n=n,
        preemphasis=preemphasis,
        window=&window[0],
        turns=&turns[0],
        reversed=&reversed_bits[0],
        points=points,
        frame=<float *>(points + n + 1),
    )
    with nogil:
        while first < frames:
            transform(&plan, &samples[first * hop], <int>min(frames - first, LANES), &power[first, 0])
            first += LANES
    free(scratch)
