"""What the recursions ask of an emission family: scores and sums, a block of frames at a time."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_LOG2E

from hmmcore._simd cimport BLOCK, LOWEST_SCORE, PITCH


cdef class Densities(Buffers):
    """The densities of every state of some models, packed once. Immutable."""

    cdef Emissions read(self, X, bint summing):
        raise NotImplementedError

    def in_data_units(self, first, second):
        """The moments that were summed by `Emissions`, which may use coordinates of its own."""
        return first, second


cdef class Emissions(Buffers):
    """The working memory of one call on `total` frames: the current block, and the sums so far."""

    cdef double score(self, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                      float* scores) except? -1 nogil:
        """Load a block, and write each state's log2 density to a row of `scores`.

        A term that all states have in a frame may be left out. Returns the sum of those terms.
        """
        with gil:
            raise NotImplementedError

    cdef int add(self, const float* occupancy, const float* importance) except -1 nogil:
        """Add the block that was scored with `keep_shares`, given state posteriors by series.

        `importance` is NULL or, for a mixture of Gaussians, each frame's weight.
        """
        with gil:
            raise NotImplementedError

    cdef tuple sums(self):
        """The counts, first moments and second moments of one model, by state and component."""
        raise NotImplementedError


cdef double narrow_scores(const double* exact, ptrdiff_t states, ptrdiff_t count,
                          float* scores) noexcept nogil:
    """Round natural logs to `scores`, less each frame's highest. Returns the sum of those."""
    cdef double[BLOCK] tops
    cdef ptrdiff_t j, t
    cdef double gap, total = 0
    for t in range(count):
        tops[t] = -DBL_MAX
    for j in range(states):
        for t in range(count):
            tops[t] = max(exact[j * PITCH + t], tops[t])
    for j in range(states):
        for t in range(count):
            gap = max((exact[j * PITCH + t] - tops[t]) * M_LOG2E, LOWEST_SCORE)
            scores[j * PITCH + t] = -INFINITY if exact[j * PITCH + t] == -INFINITY else gap
    for t in range(count):
        total += tops[t]
    return total * M_LOG2E
