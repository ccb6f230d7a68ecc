"""Emissions that the caller has scored: a frame is a row with each state's log-likelihood."""

cimport cython
from libc.math cimport INFINITY

from hmmcore._emissions cimport Densities, Emissions, narrow_scores
from hmmcore._frames cimport Frames
from hmmcore._simd cimport PITCH


@cython.final
cdef class GivenScores(Densities):
    def __cinit__(self, ptrdiff_t states):
        self.states = states

    cdef Emissions read(self, X, bint summing):
        if X.shape[1] != self.states:
            raise ValueError(
                f"log_likelihoods has {X.shape[1]} columns, but there are {self.states} states"
            )
        return GivenEmissions(Frames(X, self.states))


@cython.final
cdef class GivenEmissions(Emissions):
    cdef Frames frames
    cdef double* exact

    def __cinit__(self, Frames frames):
        self.frames, self.total = frames, frames.total
        self.exact = self.doubles(frames.features * PITCH)

    cdef double score(self, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                      float* scores) except? -1 nogil:
        cdef ptrdiff_t t, j, states = self.frames.features
        cdef double* exact = self.exact
        if not self.frames.load_exactly(start, count, exact):
            for t in range(count):
                for j in range(states):
                    if not exact[j * PITCH + t] < INFINITY:
                        with gil:
                            raise ValueError(
                                "log_likelihoods must be finite or -inf, but has "
                                f"{exact[j * PITCH + t]} in row {start + t}, column {j}"
                            )
        return narrow_scores(exact, states, count, scores)
