cimport cython

from hmmcore._memory cimport Buffers
from hmmcore._simd cimport Kernels


@cython.final
cdef class Frames(Buffers):
    cdef const Kernels* kernels
    cdef Py_buffer view
    cdef ptrdiff_t total, features, width
    cdef double* gathered
    cdef float* rows
    cdef float* series
    cdef double* deviations

    cdef double value(self, ptrdiff_t frame, ptrdiff_t feature) noexcept nogil
    cdef int load(self, ptrdiff_t start, ptrdiff_t count, const double* centre,
                  const double* scale) except -1 nogil
    cdef bint load_exactly(self, ptrdiff_t start, ptrdiff_t count, double* series) noexcept nogil
    cdef int refuse(self, ptrdiff_t start) except -1
