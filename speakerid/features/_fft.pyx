"""Runs the vector FFT over a recording's frames, on the instruction set that hmmcore is using."""

from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc

from hmmcore import instruction_set


cdef extern from "fft_plan.h" nogil:
    """
    static const Transform *const transforms[] = {EVERY_TRANSFORM, NULL};
    """
    enum: POINT_BYTES

    ctypedef struct Plan:
        Py_ssize_t length, hop, n
        float preemphasis
        const float *window
        const float *turns
        const int *reversed
        void *scratch

    ctypedef struct Transform:
        const char *instruction_set
        void fill(const Plan *, const float *, Py_ssize_t, float *) noexcept nogil

    const Transform **transforms


cdef uintptr_t CACHE_LINE = 64


cdef const Transform *active_transform() except NULL:
    cdef bytes wanted = instruction_set().encode()
    cdef int index = 0
    while transforms[index] != NULL:
        if wanted == transforms[index].instruction_set:
            return transforms[index]
        index += 1
    raise NotImplementedError(f"the FFT has no build for {instruction_set()}")


def fill_power_spectra(
    const float[::1] samples,
    Py_ssize_t hop,
    float preemphasis,
    const float[::1] window,
    const float[::1] turns,
    const int[::1] reversed_bits,
    float[:, ::1] power,
):
    """Fill `power`, (frames, n + 1). The caller sizes every array as fft_plan.h describes."""
    cdef const Transform *transform = active_transform()
    cdef Py_ssize_t n = reversed_bits.shape[0]
    cdef void *memory = malloc(CACHE_LINE + (n + 1) * POINT_BYTES)
    if memory == NULL:
        raise MemoryError
    cdef Plan plan = Plan(
        length=window.shape[0],
        hop=hop,
        n=n,
        preemphasis=preemphasis,
        window=&window[0],
        turns=&turns[0],
        reversed=&reversed_bits[0],
        scratch=<void *>((<uintptr_t>memory + CACHE_LINE) & ~(CACHE_LINE - 1)),
    )
    with nogil:
        transform.fill(&plan, &samples[0], power.shape[0], &power[0, 0])
    free(memory)
