cimport cython

from hmmcore._memory cimport Buffers
from hmmcore._simd cimport Kernels, Sweep
from hmmcore._transitions cimport Transitions


# A block's attempt to run on scaled probabilities, and what it must put back if it fails.
ctypedef struct Trial:
    bint allowed, running, failed
    double log_scale
    double* alpha
    double* carried
    float* emissions  # the buffer that is not in use


@cython.final
cdef class Trellis(Buffers):
    cdef const Kernels* kernels
    cdef Transitions transitions
    cdef ptrdiff_t states, width, count
    cdef bint opens, closes, linear
    cdef double log_scale
    cdef float* scores
    cdef float* tops
    cdef float* emissions
    cdef float* posteriors
    cdef double* alpha
    cdef double* beta
    cdef double* later
    cdef double* arrivals
    cdef double* carried
    cdef double* prior
    cdef double* band_uses
    cdef double* matrix_uses
    cdef Trial trial

    cdef double* lattice(self, ptrdiff_t rows) except NULL
    cdef void take_block(self, ptrdiff_t count, double log_factor, bint opens,
                         bint closes) noexcept nogil
    cdef void begin(self, const float* emission, double* prior, double* message) noexcept nogil
    cdef void run(self, Sweep* sweeps, int ways, ptrdiff_t count) noexcept nogil
    cdef void step(self, Sweep* sweep) noexcept nogil
    cdef Sweep forward_sweep(self, bint keep) noexcept nogil
    cdef void carry(self, const Sweep* sweep) noexcept nogil
    cdef void forward(self) noexcept nogil
    cdef void run_forward(self, bint keep) noexcept nogil
    cdef void maximise(self, int* offsets) noexcept nogil
    cdef void filter(self) noexcept nogil
    cdef void smooth(self, bint count_transitions) noexcept nogil
    cdef void smooth_chain(self) noexcept nogil
    cdef void run_both_ways(self) noexcept nogil
    cdef void combine(self, bint linear, bint count_transitions) noexcept nogil
    cdef bint start_trial(self, bint both_ways) noexcept nogil
    cdef bint finish_trial(self, bint both_ways) noexcept nogil
    cdef double log_likelihood(self, ptrdiff_t model) noexcept nogil
    cdef void write_transitions(self, double* counts) noexcept nogil
    cdef double trace_back(self, const int* offsets, ptrdiff_t length,
                           Py_ssize_t* path) noexcept nogil
