cimport cython

from hmmcore._simd cimport Bands, Buffers


# The arcs into each state (forward) or out of it (backward).
ctypedef struct Arcs:
    Bands bands
    double* matrix


@cython.final
cdef class Transitions(Buffers):
    cdef ptrdiff_t models, states, width
    cdef ptrdiff_t* first
    cdef bint linear
    cdef float* log_start
    cdef float* log_end
    cdef Arcs forward, backward

    cdef int lay_bands(self, Bands* bands, const double** matrices, bint backward) except -1
    cdef double* lay_matrix(self, const double* transmat, bint backward) except NULL
