cimport cython

from hmmcore._emissions cimport Emissions
from hmmcore._memory cimport Buffers
from hmmcore._trellis cimport Trellis


@cython.final
cdef class Pass(Buffers):
    cdef Emissions emissions
    cdef Trellis trellis
    cdef double* checkpoints
    cdef double* starts

    cdef int take_block(self, ptrdiff_t start, ptrdiff_t opening, ptrdiff_t stop,
                        bint keep_shares) except -1 nogil
    cdef int forward(self, ptrdiff_t opening, ptrdiff_t stop, int* offsets) except -1 nogil
    cdef int filter(self, bint opens, double* posteriors) except -1 nogil
    cdef double smooth(self, ptrdiff_t opening, ptrdiff_t stop, bint count_transitions,
                       double* posteriors) except? -1 nogil
    cdef void write_posteriors(self, ptrdiff_t start, double* posteriors) noexcept nogil
    cdef double add_independent(self, ptrdiff_t start, ptrdiff_t stop,
                                const float* weights) except? -1 nogil


cdef double possible(double log_likelihood, ptrdiff_t length) except? -1 nogil
