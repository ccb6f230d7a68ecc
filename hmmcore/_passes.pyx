"""Takes a sequence through the emissions and the trellis, block by block."""

cimport cython
from libc.math cimport INFINITY, M_LN2
from libc.string cimport memcpy

from hmmcore._simd cimport BLOCK, PITCH
from hmmcore._transitions cimport Transitions


cdef double possible(double log_likelihood, ptrdiff_t length) except? -1 nogil:
    if log_likelihood == -INFINITY:
        with gil:
            raise ValueError(
                f"no path through the model fits a sequence of {length} frames: "
                "it is too short to reach an end state, or the transitions rule out that length"
            )
    return log_likelihood


@cython.final
cdef class Pass(Buffers):
    """The working memory of one call. A sequence is the frames from `opening` to `stop`."""

    def __cinit__(self, Emissions emissions, Transitions transitions, ptrdiff_t longest_smoothed,
                  bint maximising):
        self.emissions = emissions
        self.trellis = Trellis(
            transitions, emissions.frames.total, longest_smoothed > 0, maximising
        )
        self.checkpoints = self.doubles((longest_smoothed // BLOCK + 1) * transitions.width, True)
        self.starts = self.doubles(transitions.states, True)

    cdef int take_block(self, ptrdiff_t start, ptrdiff_t opening, ptrdiff_t stop,
                        bint keep_shares) except -1 nogil:
        cdef ptrdiff_t count = min(stop - start, BLOCK)
        self.emissions.score(start, count, keep_shares, self.trellis.scores)
        self.trellis.take_block(
            count, self.emissions.mixtures.log_unit, start == opening, start + count == stop
        )
        return 0

    cdef int forward(self, ptrdiff_t opening, ptrdiff_t stop, int* offsets) except -1 nogil:
        """The forward algorithm or, given room for `offsets`, Viterbi's."""
        cdef ptrdiff_t start = opening
        while start < stop:
            self.take_block(start, opening, stop, False)
            self.trellis.forward(
                offsets + (start - opening) * self.trellis.states if offsets != NULL else NULL
            )
            start += BLOCK
        return 0

    cdef double smooth(self, ptrdiff_t opening, ptrdiff_t stop,
                       double* posteriors) except? -1 nogil:
        """Forward-backward. Writes `posteriors` or, if that is NULL, adds to the Baum-Welch sums.

        The forward pass keeps one message a block, and the backward pass recomputes each block
        from it. So memory is frames / BLOCK * states, and the work stays in cache.
        """
        cdef ptrdiff_t block, start, t, j, last = (stop - opening - 1) // BLOCK
        cdef ptrdiff_t states = self.trellis.states, width = self.trellis.width
        cdef size_t row_bytes = width * sizeof(double)
        cdef const float* shares = self.trellis.posteriors
        cdef double log_likelihood = 0
        cdef bint summing = posteriors == NULL
        for block in range(last):
            self.take_block(opening + block * BLOCK, opening, stop, False)
            self.trellis.forward(NULL)
            memcpy(self.checkpoints + (block + 1) * width, self.trellis.alpha, row_bytes)
        for block in range(last, -1, -1):
            start = opening + block * BLOCK
            self.take_block(start, opening, stop, summing)
            memcpy(self.trellis.alpha, self.checkpoints + block * width, row_bytes)
            self.trellis.smooth(summing)
            if block == last:
                log_likelihood = possible(self.trellis.log_likelihood(0), stop - opening)
            if summing:
                self.trellis.kernels.transpose(
                    shares, width, self.trellis.count, states, self.trellis.scores, PITCH
                )
                self.emissions.add_moments(self.trellis.scores)
            else:
                for t in range(self.trellis.count):
                    for j in range(states):
                        posteriors[(start + t) * states + j] = shares[t * width + j]
        for j in range(states):
            self.starts[j] += shares[j]
        return log_likelihood

    cdef double add_independent(self, ptrdiff_t start, ptrdiff_t stop) except? -1 nogil:
        """Add to the sums of a one-state model, for which the trellis has nothing to do."""
        cdef float* scores = self.trellis.scores
        cdef ptrdiff_t t, count
        cdef double total = (stop - start) * self.emissions.mixtures.log_unit
        while start < stop:
            count = min(stop - start, BLOCK)
            self.emissions.score(start, count, True, scores)
            total += self.trellis.kernels.sum(scores, count)
            for t in range(BLOCK):
                scores[t] = 1
            self.emissions.add_moments(scores)
            start += BLOCK
        return total * M_LN2
