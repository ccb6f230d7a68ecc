"""Mixtures of Gaussians, whatever their covariances: scores, posteriors and moments."""

cimport cython
from libc.math cimport M_LN2

from hmmcore._emissions cimport Emissions
from hmmcore._memory cimport values_of
from hmmcore._simd cimport BLOCK, PITCH, padded

import numpy as np


cdef class Mixtures(Densities):
    """The Gaussians of every state of some models, end to end. Those of weight 0 are left out.

    State j owns Gaussians first[j] to first[j + 1]. `slots` has each one's place among the
    components of all the models, absent ones included.

    Frames are rounded to float32 in coordinates that nearly all Gaussians share. A remote one, too
    narrow and far away for that, has its own. Densities are in the shared units: adding `log_unit`
    gives them in the data's. A subclass packs the Gaussians, and gives the last three methods.
    """

    def __cinit__(self, list models):
        cdef const double* weights
        cdef ptrdiff_t i, size, n_mix, states = 0, room = 0, slot = 0
        for model in models:
            states += len(model.weights)
            room += model.weights.size
        _, self.n_mix, self.features = models[0].means.shape
        self.width = padded(self.features)
        self.first = self.indices(states + 1)
        self.slots = self.indices(room)
        self.coordinates = <double**>self.allocate(room, sizeof(void*), False)
        self.terms = self.floats(2 * room * self.width)
        self.peaks = self.floats(room)
        for model in models:
            size = model.weights.size
            n_mix = size // len(model.weights)
            weights = values_of(model.weights, size)
            for i in range(size):
                if weights[i] > 0:
                    self.slots[self.gaussians] = slot + i
                    self.gaussians += 1
                if i % n_mix == n_mix - 1:
                    self.widest = max(self.widest, self.gaussians - self.first[self.states])
                    self.states += 1
                    self.first[self.states] = self.gaussians
            slot += size

    cdef Emissions read(self, X, bint summing):
        return MixtureEmissions(self, X, summing, summing)

    def score_frames(self, X, const Py_ssize_t[::1] bounds, double[::1] densities=None,
                     double[:, ::1] posteriors=None, Py_ssize_t[::1] labels=None):
        """For a one-state model, write log densities, components' posteriors or the best one."""
        cdef bint keep_shares = posteriors is not None or labels is not None
        cdef MixtureEmissions emissions = MixtureEmissions(self, X, keep_shares, False)
        cdef ptrdiff_t t, g, count, start = bounds[0], stop = bounds[bounds.shape[0] - 1]
        cdef const float* shares = emissions.shares
        cdef float[BLOCK] scores
        cdef int[BLOCK] best
        with nogil:
            while start < stop:
                count = min(stop - start, BLOCK)
                emissions.score(start, count, keep_shares, scores)
                if densities is not None:
                    for t in range(count):
                        densities[start + t] = (scores[t] + self.log_unit) * M_LN2
                if posteriors is not None:
                    for t in range(count):
                        for g in range(self.gaussians):
                            posteriors[start + t, self.slots[g]] = shares[g * PITCH + t]
                if labels is not None:
                    emissions.frames.kernels.pick_best(shares, self.gaussians, count, scores, best)
                    for t in range(count):
                        labels[start + t] = self.slots[best[t]]
                start += BLOCK

    cdef void score(self, Frames frames, ptrdiff_t count, ptrdiff_t first, ptrdiff_t size,
                    float* rows) noexcept nogil:
        """Write a row of scores for each of `size` Gaussians."""

    cdef double add(self, Frames frames, ptrdiff_t count, ptrdiff_t g, const Weights* weights,
                    float* scratch, double* moments) noexcept nogil:
        """Add to Gaussian g's padded rows of first and then second moments. Returns its count."""

    cdef void write(self, ptrdiff_t g, const double* moments, double* first,
                    double* second) noexcept nogil:
        """Write those moments without their padding."""


@cython.final
cdef class MixtureEmissions(Emissions):
    """With `keep_shares`, each Gaussian's posterior within its state stays in a row of `shares`."""

    cdef Mixtures mixtures
    cdef Frames frames, remote_frames
    cdef ptrdiff_t start, count, moment_pitch
    cdef float* shares
    cdef float* scratch
    cdef double* counts
    cdef double* moments

    def __cinit__(self, Mixtures mixtures, X, bint keep_shares, bint summing):
        self.mixtures = mixtures
        self.frames = Frames(X, mixtures.features, mixtures.correlated)
        self.total = self.frames.total
        if mixtures.any_remote:
            self.remote_frames = Frames(X, mixtures.features, mixtures.correlated)
        self.shares = self.floats(PITCH * (mixtures.gaussians if keep_shares else mixtures.widest))
        if summing and mixtures.correlated:
            self.scratch = self.floats(BLOCK * mixtures.width)
        if summing:
            squares = mixtures.features if mixtures.correlated else 1
            self.moment_pitch = (1 + squares) * mixtures.width
            self.counts = self.doubles(mixtures.gaussians, True)
            self.moments = self.doubles(mixtures.gaussians * self.moment_pitch, True)

    cdef double score(self, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                      float* scores) except? -1 nogil:
        cdef ptrdiff_t j, first, size
        cdef bint fused = not (keep_shares or self.mixtures.any_remote or self.mixtures.correlated)
        cdef const double* shared = self.mixtures.shared
        cdef float* rows
        self.start, self.count = start, count
        self.frames.load(start, count, shared, shared + self.mixtures.width)
        for j in range(self.mixtures.states):
            first = self.mixtures.first[j]
            size = self.mixtures.first[j + 1] - first
            if fused:
                self.frames.kernels.score_mixture(
                    self.mixtures.terms + 2 * first * self.mixtures.width,
                    self.mixtures.peaks + first, size, self.frames.series, self.frames.features,
                    count, self.shares, scores + j * PITCH,
                )
                continue
            rows = self.shares + (first * PITCH if keep_shares else 0)
            self.mixtures.score(self.frames, count, first, size, rows)
            self.score_remote(first, first + size, rows)
            self.frames.kernels.mix(rows, size, count, keep_shares, scores + j * PITCH)
        return count * self.mixtures.log_unit

    cdef bint load_remote(self, ptrdiff_t g) except -1 nogil:
        """If Gaussian g is remote, round the block again, near it."""
        cdef const double* own = self.mixtures.coordinates[g]
        if own == self.mixtures.shared:
            return False
        self.remote_frames.load(self.start, self.count, own, own + self.mixtures.width)
        return True

    cdef int score_remote(self, ptrdiff_t first, ptrdiff_t stop, float* rows) except -1 nogil:
        cdef ptrdiff_t g
        for g in range(first, stop):
            if self.load_remote(g):
                self.mixtures.score(self.remote_frames, self.count, g, 1, rows)
            rows += PITCH
        return 0

    cdef int add(self, const float* occupancy, const float* importance) except -1 nogil:
        cdef ptrdiff_t j, g
        cdef Weights weights
        for j in range(self.mixtures.states):
            for g in range(self.mixtures.first[j], self.mixtures.first[j + 1]):
                weights = Weights(self.shares + g * PITCH, occupancy + j * PITCH, importance)
                if self.load_remote(g):
                    self.add_gaussian(self.remote_frames, g, &weights)
                else:
                    self.add_gaussian(self.frames, g, &weights)
        return 0

    cdef void add_gaussian(self, Frames frames, ptrdiff_t g, const Weights* weights) noexcept nogil:
        self.counts[g] += self.mixtures.add(
            frames, self.count, g, weights, self.scratch, self.moments + g * self.moment_pitch
        )

    cdef tuple sums(self):
        cdef ptrdiff_t g, slot, features = self.mixtures.features
        cdef ptrdiff_t room = self.mixtures.states * self.mixtures.n_mix
        cdef ptrdiff_t square = features * features if self.mixtures.correlated else features
        shape = (self.mixtures.states, self.mixtures.n_mix, features)
        counts, first = np.zeros(shape[:2]), np.zeros(shape)
        second = np.zeros(shape + (features,) if self.mixtures.correlated else shape)
        cdef double* to_counts = <double*>values_of(counts, room)
        cdef double* to_first = <double*>values_of(first, room * features)
        cdef double* to_second = <double*>values_of(second, room * square)
        with nogil:
            for g in range(self.mixtures.gaussians):
                slot = self.mixtures.slots[g]
                to_counts[slot] = self.counts[g]
                self.mixtures.write(
                    g, self.moments + g * self.moment_pitch, to_first + slot * features,
                    to_second + slot * square,
                )
        return counts, first, second
