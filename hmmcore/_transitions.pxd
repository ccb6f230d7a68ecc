cimport cython

from hmmcore._memory cimport Buffers
from hmmcore._simd cimport Bands


# The arcs into each state (forward) or out of it (backward).
ctypedef struct Arcs:
    Bands bands
    double* matrix


@cython.final
cdef class Transitions(Buffers):
    cdef ptrdiff_t models, states, width
    cdef ptrdiff_t* first
    cdef bint small, chain, linear, worth_trying_linear
    cdef float* log_start
    cdef float* log_end
    cdef Arcs forward, backward
    cdef const double** matrices

    cdef int lay_bands(self, Bands* bands, bint diagonal, bint backward,
                       ptrdiff_t expected) except -1
    cdef void visit_arcs(self, Bands* bands, bint backward, ptrdiff_t reach,
                         ptrdiff_t* numbers) noexcept
    cdef double* lay_matrix(self, bint backward) except NULL
