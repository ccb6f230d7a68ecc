cimport cython

from hmmcore._emissions cimport Mixtures
from hmmcore._transitions cimport Transitions


@cython.final
cdef class Network:
    cdef Mixtures mixtures
    cdef Transitions transitions
    cdef ptrdiff_t n_mix
