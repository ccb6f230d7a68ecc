"""The loops that NumPy would spend many calls or a large copy on. Each stage has its own part."""

from libc.math cimport INFINITY, fabsf, powf, sqrt, sqrtf
from libc.stdint cimport int8_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from hmmcore import instruction_set


cdef extern from "loops.h" nogil:
    """
    static const Loops *const tables[] = {EVERY_TABLE, NULL};
    """
    ctypedef struct Loops:
        const char *instruction_set
        void subtract_noise(
            const float *, Py_ssize_t, Py_ssize_t, Py_ssize_t, float, float *
        ) noexcept nogil
        float take_roots(float *, Py_ssize_t, float, float, float) noexcept nogil
        void weigh_rows(
            const float *, Py_ssize_t, const float *, Py_ssize_t, Py_ssize_t, float *
        ) noexcept nogil
        float mix_in(float *, float, const float *, float, Py_ssize_t) noexcept nogil
        void compress(float *, Py_ssize_t, float) noexcept nogil
        void byte_products(
            const int8_t *, Py_ssize_t, Py_ssize_t, const float *, Py_ssize_t, float *
        ) noexcept nogil
        void add_byte_rows(
            const float *, const int8_t *, Py_ssize_t, Py_ssize_t, float *
        ) noexcept nogil
        float nibble_cosine(const uint8_t *, const float *, Py_ssize_t) noexcept nogil
        void add_differing_bits(const uint64_t *, Py_ssize_t, uint64_t, uint32_t *) noexcept nogil

    const Loops **tables


cdef const Loops *active_loops() except NULL:
    cdef bytes wanted = instruction_set().encode()
    cdef int index = 0
    while tables[index] != NULL:
        if wanted == tables[index].instruction_set:
            return tables[index]
        index += 1
    raise NotImplementedError(f"the recogniser has no build for {instruction_set()}")


cdef int require(bint sizes_agree) except -1:
    """Sizes come from stored files, and the loops check no index."""
    if not sizes_agree:
        raise ValueError("the arrays' sizes do not agree")
    return 0


include "front_end.pxi"
include "extractors.pxi"
include "back_end.pxi"
include "spotter.pxi"
