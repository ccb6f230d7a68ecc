"""k-means on the emission kernels, seeded by greedy k-means++ or by Linde-Buzo-Gray splitting."""

cimport cython
from libc.math cimport INFINITY, log, sqrt
from libc.string cimport memcpy, memset

from hmmcore._frames cimport Frames
from hmmcore._memory cimport Buffers
from hmmcore._simd cimport BLOCK, PITCH, Kernels, padded

import numpy as np

cdef enum:
    MAX_ROUNDS = 16  # EM follows, so the clusters need not settle completely

cdef double SETTLED = 1e-3  # the relative fall in distortion at which rounds stop
cdef double SPLIT = 0.2  # how far the halves of a cluster move apart, in standard deviations
# Each cluster's variance is shrunk towards the pooled one by this many frames' worth. A cluster of
# one frame would otherwise start as a spike, which EM can never widen.
cdef double SHRINKAGE = 2


def cluster(X, ptrdiff_t size, const double[::1] mean, double spread, rng):
    """Label each frame with one of up to `size` clusters. Uses LBG if `rng` is None.

    `mean` and `spread` only bring the frames into float32's range. Returns the labels, and the
    clusters' counts, means and variances. A cluster may be empty.
    """
    cdef Codebook codebook = Codebook(X, size, mean, spread)
    cdef const double[:, ::1] draws
    if rng is None:
        with nogil:
            codebook.split_until(size)
    else:
        draws = rng.random((size, 2 + <int>log(size)))
        with nogil:
            codebook.seed(draws)
            codebook.settle()
    return codebook.describe(mean, spread)


@cython.final
cdef class Codebook(Buffers):
    """Centres as Gaussians of slope 1 and peak 0, whose scores are negated squared distances."""

    cdef const Kernels* kernels
    cdef ptrdiff_t total, features, width, room, size
    cdef float* rows
    cdef float* series
    cdef float* terms
    cdef float* peaks
    cdef float* scores
    cdef float* best
    cdef float* trials
    cdef int* labels
    cdef double* counts
    cdef double* sums
    cdef double* squares

    def __cinit__(self, X, ptrdiff_t room, const double[::1] mean, double spread):
        cdef Frames frames = Frames(X, mean.shape[0])
        cdef ptrdiff_t i, count, start = 0, width = frames.width, n_trials = 2 + <int>log(room)
        self.kernels = frames.kernels
        self.total, self.features = frames.total, frames.features
        self.width, self.room = width, room
        self.rows = self.floats(self.total * width)
        self.series = self.floats((self.total // BLOCK + 1) * self.features * PITCH)
        self.terms = self.floats(2 * (room + n_trials) * width, True)
        self.peaks = self.floats(room + n_trials, True)
        self.scores = self.floats(max(room, n_trials) * PITCH)
        self.best = self.floats(padded(self.total))
        self.trials = self.floats(n_trials * self.total)
        self.labels = <int*>self.allocate(padded(self.total), sizeof(int), True)
        self.counts = self.doubles(room, True)
        self.sums = self.doubles(room * width)
        self.squares = self.doubles(room * width)
        for i in range(2 * (room + n_trials) * width):
            self.terms[i] = i // width % 2 == 0
        cdef double* centre = self.doubles(width, True)
        cdef double* scale = self.doubles(width, True)
        for i in range(self.features):
            centre[i], scale[i] = mean[i], 1 / spread
        while start < self.total:
            count = min(self.total - start, BLOCK)
            frames.load(start, count, centre, scale)
            memcpy(self.rows + start * width, frames.rows, count * width * sizeof(float))
            memcpy(self.block(start), frames.series, self.features * PITCH * sizeof(float))
            start += BLOCK

    cdef inline float* block(self, ptrdiff_t start) noexcept nogil:
        return self.series + start // BLOCK * self.features * PITCH

    cdef inline float* centre(self, ptrdiff_t index) noexcept nogil:
        return self.terms + (2 * index + 1) * self.width

    cdef ptrdiff_t score_block(self, ptrdiff_t start, ptrdiff_t first,
                               ptrdiff_t size) noexcept nogil:
        cdef ptrdiff_t count = min(self.total - start, BLOCK)
        self.kernels.score_gaussians(
            self.terms + 2 * first * self.width, self.peaks, size, self.block(start), self.features,
            count, self.scores,
        )
        return count

    cdef ptrdiff_t draw_frame(self, double draw) noexcept nogil:
        """A frame, chosen in proportion to its squared distance from the nearest centre."""
        cdef double mass, left = draw * self.kernels.sum(self.best, self.total)
        cdef ptrdiff_t t = 0
        while t + BLOCK < self.total:
            mass = self.kernels.sum(self.best + t, BLOCK)
            if mass < left:
                break
            left -= mass
            t += BLOCK
        while t + 1 < self.total and self.best[t] >= left:
            left -= self.best[t]
            t += 1
        return t

    cdef void seed(self, const double[:, ::1] draws) noexcept nogil:
        """For each centre try a few frames, and keep the one that lowers the distortion most."""
        cdef ptrdiff_t k, t, start, count, trial, chosen, n_trials
        cdef size_t row_bytes = self.width * sizeof(float)
        cdef double top, gain
        for t in range(self.total):
            self.best[t] = -INFINITY
        for k in range(self.room):
            n_trials = draws.shape[1] if k else 1
            for trial in range(n_trials):
                t = self.draw_frame(draws[k, trial]) if k else <ptrdiff_t>(draws[0, 0] * self.total)
                memcpy(self.centre(k + trial), self.rows + t * self.width, row_bytes)
            start = 0
            while start < self.total:
                count = self.score_block(start, k, n_trials)
                for trial in range(n_trials):
                    for t in range(count):
                        self.trials[trial * self.total + start + t] = max(
                            self.best[start + t], self.scores[trial * PITCH + t]
                        )
                start += BLOCK
            top, chosen = -INFINITY, 0
            for trial in range(n_trials):
                gain = self.kernels.sum(self.trials + trial * self.total, self.total)
                if gain > top:
                    top, chosen = gain, trial
            if chosen:
                memcpy(self.centre(k), self.centre(k + chosen), row_bytes)
            memcpy(self.best, self.trials + chosen * self.total, self.total * sizeof(float))
        self.size = self.room

    cdef void settle(self) noexcept nogil:
        """Lloyd's rounds. Leaves each centre at the mean of the frames labelled with it."""
        cdef double distortion = INFINITY, before
        cdef ptrdiff_t _, start, count, t, k, d
        for _ in range(MAX_ROUNDS):
            start = 0
            while start < self.total:
                count = self.score_block(start, 0, self.size)
                self.kernels.pick_best(
                    self.scores, self.size, count, self.best + start, self.labels + start
                )
                start += BLOCK
            memset(self.counts, 0, self.size * sizeof(double))
            memset(self.sums, 0, self.size * self.width * sizeof(double))
            for t in range(self.total):
                k = self.labels[t]
                self.counts[k] += 1
                for d in range(self.features):
                    self.sums[k * self.width + d] += self.rows[t * self.width + d]
            for k in range(self.size):
                for d in range(self.features if self.counts[k] else 0):
                    self.centre(k)[d] = self.sums[k * self.width + d] / self.counts[k]
            before, distortion = distortion, -self.kernels.sum(self.best, self.total)
            if before - distortion <= SETTLED * distortion:
                break
        memset(self.squares, 0, self.size * self.width * sizeof(double))
        for t in range(self.total):
            k = self.labels[t]
            for d in range(self.features):
                self.squares[k * self.width + d] += (
                    self.rows[t * self.width + d] - self.centre(k)[d]
                ) ** 2

    cdef void split_until(self, ptrdiff_t size) noexcept nogil:
        """Double the codebook, widest clusters first, and settle it, until it has this size."""
        cdef ptrdiff_t k, d, widest, parents
        cdef double scatter, top, move
        self.size = 1
        self.settle()
        while self.size < size:
            parents = self.size
            while self.size < min(2 * parents, size):
                top, widest = -1, 0
                for k in range(parents):
                    scatter = 0
                    for d in range(self.features):
                        scatter += self.squares[k * self.width + d]
                    if scatter > top:
                        top, widest = scatter, k
                for d in range(self.features):
                    scatter = self.squares[widest * self.width + d]
                    move = SPLIT * sqrt(scatter / max(self.counts[widest], 1))
                    self.centre(self.size)[d] = self.centre(widest)[d] + move
                    self.centre(widest)[d] -= move
                    self.squares[widest * self.width + d] = 0
                self.size += 1
            self.settle()

    cdef tuple describe(self, const double[::1] mean, double spread):
        cdef int[::1] labels = np.empty(self.total, np.intc)
        cdef double[::1] counts = np.empty(self.size)
        cdef double[:, ::1] means = np.empty((self.size, self.features))
        cdef double[:, ::1] variances = np.empty((self.size, self.features))
        cdef ptrdiff_t k, d
        cdef double pooled, scatter
        memcpy(&labels[0], self.labels, self.total * sizeof(int))
        for d in range(self.features):
            pooled = 0
            for k in range(self.size):
                pooled += self.squares[k * self.width + d] / self.total
            for k in range(self.size):
                counts[k] = self.counts[k]
                means[k, d] = mean[d] + self.centre(k)[d] * spread
                scatter = self.squares[k * self.width + d] + SHRINKAGE * pooled
                variances[k, d] = scatter / (counts[k] + SHRINKAGE) * spread * spread
        return labels.base, counts.base, means.base, variances.base
