from hmmcore._emissions cimport Densities
from hmmcore._frames cimport Frames
from hmmcore._simd cimport Weights


cdef class Mixtures(Densities):
    cdef ptrdiff_t gaussians, features, width, widest, n_mix
    cdef ptrdiff_t* first
    cdef ptrdiff_t* slots
    cdef double log_unit
    cdef double* shared
    cdef double** coordinates
    cdef bint correlated, any_remote
    cdef float* terms
    cdef float* peaks

    cdef void score(self, Frames frames, ptrdiff_t count, ptrdiff_t first, ptrdiff_t size,
                    float* rows) noexcept nogil
    cdef double add(self, Frames frames, ptrdiff_t count, ptrdiff_t g, const Weights* weights,
                    float* scratch, double* moments) noexcept nogil
    cdef void write(self, ptrdiff_t g, const double* moments, double* first,
                    double* second) noexcept nogil
