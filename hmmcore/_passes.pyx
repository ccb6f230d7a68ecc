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
                "it is too short to reach an end state, or the model gives it a probability of 0"
            )
    return log_likelihood


@cython.final
cdef class Pass(Buffers):
    """The working memory of one call. A sequence is the frames from `opening` to `stop`."""

    def __cinit__(self, Emissions emissions, Transitions transitions, ptrdiff_t longest_smoothed,
                  bint maximising):
        self.emissions = emissions
        self.trellis = Trellis(transitions, emissions.total, longest_smoothed > 0, maximising)
        self.checkpoints = self.doubles((longest_smoothed // BLOCK + 1) * transitions.width, True)
        self.starts = self.doubles(transitions.states, True)

    cdef int take_block(self, ptrdiff_t start, ptrdiff_t opening, ptrdiff_t stop,
                        bint keep_shares) except -1 nogil:
        cdef ptrdiff_t count = min(min(stop, self.emissions.total) - start, BLOCK)
        cdef double common = self.emissions.score(start, count, keep_shares, self.trellis.scores)
        self.trellis.take_block(count, common, start == opening, start + count == stop)
        return 0

    cdef int forward(self, ptrdiff_t opening, ptrdiff_t stop, int* offsets) except -1 nogil:
        """The forward algorithm or, given room for `offsets`, Viterbi's."""
        cdef ptrdiff_t start = opening
        while start < stop:
            self.take_block(start, opening, stop, False)
            if offsets == NULL:
                self.trellis.forward()
            else:
                self.trellis.maximise(offsets + (start - opening) * self.trellis.states)
            start += BLOCK
        return 0

    cdef int filter(self, bint opens, double* posteriors) except -1 nogil:
        """The forward algorithm on all the frames, as part of a sequence that does not stop."""
        cdef ptrdiff_t start = 0, total = self.emissions.total
        while start < total:
            self.take_block(start, 0 if opens else -1, total + 1, False)
            self.trellis.filter()
            self.write_posteriors(start, posteriors)
            start += BLOCK
        return 0

    cdef double smooth(self, ptrdiff_t opening, ptrdiff_t stop, bint count_transitions,
                       double* posteriors) except? -1 nogil:
        """Forward-backward. Writes `posteriors` or, if that is NULL, adds to the emissions' sums.

        The forward pass keeps one message a block, and the backward pass recomputes each block
        from it. So memory is frames / BLOCK * states, and the work stays in cache.
        """
        cdef ptrdiff_t block, start, j, last = (stop - opening - 1) // BLOCK
        cdef ptrdiff_t states = self.trellis.states, width = self.trellis.width
        cdef size_t row_bytes = width * sizeof(double)
        cdef const float* shares = self.trellis.posteriors
        cdef double log_likelihood = 0
        cdef bint summing = posteriors == NULL
        for block in range(last):
            self.take_block(opening + block * BLOCK, opening, stop, False)
            self.trellis.forward()
            memcpy(self.checkpoints + (block + 1) * width, self.trellis.alpha, row_bytes)
        for block in range(last, -1, -1):
            start = opening + block * BLOCK
            self.take_block(start, opening, stop, summing)
            memcpy(self.trellis.alpha, self.checkpoints + block * width, row_bytes)
            self.trellis.smooth(count_transitions)
            if block == last:
                log_likelihood = possible(self.trellis.log_likelihood(0), stop - opening)
            if summing:
                self.trellis.kernels.transpose(
                    shares, width, self.trellis.count, states, self.trellis.scores, PITCH
                )
                self.emissions.add(self.trellis.scores, NULL)
            else:
                self.write_posteriors(start, posteriors)
        for j in range(states):
            self.starts[j] += shares[j]
        return log_likelihood

    cdef void write_posteriors(self, ptrdiff_t start, double* posteriors) noexcept nogil:
        cdef ptrdiff_t t, j, states = self.trellis.states, width = self.trellis.width
        for t in range(self.trellis.count):
            for j in range(states):
                posteriors[(start + t) * states + j] = self.trellis.posteriors[t * width + j]

    cdef double add_independent(self, ptrdiff_t start, ptrdiff_t stop,
                                const float* weights) except? -1 nogil:
        """Add to the sums of a one-state model, for which the trellis has nothing to do.

        `weights` is NULL, or has one for each frame.
        """
        cdef float* scores = self.trellis.scores
        cdef float[BLOCK] certain, importance
        cdef ptrdiff_t t, count
        cdef double common, total = 0
        for t in range(BLOCK):
            certain[t], importance[t] = 1, 0
        while start < stop:
            count = min(stop - start, BLOCK)
            common = self.emissions.score(start, count, True, scores)
            if weights != NULL:
                for t in range(count):
                    importance[t] = weights[start + t]
                    scores[t] *= importance[t]
                common *= self.trellis.kernels.sum(importance, count) / count
            total += common + self.trellis.kernels.sum(scores, count)
            self.emissions.add(certain, &importance[0] if weights != NULL else NULL)
            start += BLOCK
        return total * M_LN2
