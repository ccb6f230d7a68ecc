cimport cython

from hmmcore._frames cimport Frames
from hmmcore._memory cimport Buffers


@cython.final
cdef class Mixtures(Buffers):
    cdef ptrdiff_t states, gaussians, features, width, widest
    cdef ptrdiff_t* first
    cdef ptrdiff_t* slots
    cdef double log_unit
    cdef double* shared
    cdef double** coordinates
    cdef bint any_remote
    cdef float* terms
    cdef float* peaks

    cdef void choose_coordinates(self, ptrdiff_t count, const double* weights, const double* means,
                                 const double* covars) noexcept
    cdef double log_unit_of(self, const double* coordinates) noexcept
    cdef int append(self, double weight, const double* mean, const double* covar) except -1


@cython.final
cdef class Emissions(Buffers):
    cdef Mixtures mixtures
    cdef Frames frames, remote_frames
    cdef ptrdiff_t start, count
    cdef float* shares
    cdef double* counts
    cdef double* moments

    cdef int score(self, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                   float* scores) except -1 nogil
    cdef int score_remote(self, ptrdiff_t first, ptrdiff_t stop, float* rows) except -1 nogil
    cdef int add_moments(self, const float* occupancy) except -1 nogil
    cdef void write_moments(self, double[:, ::1] counts, double[:, :, ::1] first,
                            double[:, :, ::1] second) noexcept nogil
