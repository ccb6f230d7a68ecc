from hmmcore._memory cimport Buffers


cdef class Emissions(Buffers):
    cdef ptrdiff_t total

    cdef double score(self, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                      float* scores) except? -1 nogil
    cdef int add(self, const float* occupancy, const float* importance) except -1 nogil
    cdef tuple sums(self)


cdef class Densities(Buffers):
    cdef ptrdiff_t states

    cdef Emissions read(self, X, bint summing)


cdef double narrow_scores(const double* exact, ptrdiff_t states, ptrdiff_t count,
                          float* scores) noexcept nogil
