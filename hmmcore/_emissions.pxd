cimport cython

from hmmcore._frames cimport Frames
from hmmcore._simd cimport Buffers


@cython.final
cdef class Mixtures(Buffers):
    cdef ptrdiff_t states, gaussians, features, width, widest
    cdef ptrdiff_t* first
    cdef ptrdiff_t* slots
    cdef double* centre
    cdef double* scale
    cdef float* terms
    cdef float* peaks
    cdef float* means

    cdef void choose_coordinates(self, const double[:, ::1] weights, const double[:, :, ::1] means,
                                 const double[:, :, ::1] covars) noexcept
    cdef void append(self, double weight, const double* mean, const double* covar) noexcept
    cdef int score(self, Frames frames, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                   float* shares, float* scores) except -1 nogil
