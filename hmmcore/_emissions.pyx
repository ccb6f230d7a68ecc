"""The emission densities of a list of states, packed for the kernels."""

cimport cython
from libc.math cimport M_LOG2E, M_PI, fabs, log2, sqrt

from hmmcore._simd cimport FARTHEST, PITCH, padded


@cython.final
cdef class Mixtures(Buffers):
    """The Gaussians of every state of some models, end to end. Those of weight 0 are left out.

    State j owns Gaussians first[j] to first[j + 1], and `slots` has each one's index in its state.
    """

    def __cinit__(self, list models):
        cdef const double[:, ::1] weights
        cdef const double[:, :, ::1] means, covars
        cdef ptrdiff_t j, m, states = 0, room = 0
        for model in models:
            states += len(model.weights)
            room += model.weights.size
        self.features = models[0].means.shape[2]
        self.width = padded(self.features)
        self.first = self.indices(states + 1)
        self.slots = self.indices(room)
        self.centre = self.doubles(self.width, True)
        self.scale = self.doubles(self.width, True)
        self.terms = self.floats(2 * room * self.width)
        self.peaks = self.floats(room)
        self.means = self.floats(room * self.width, True)
        for model in models:
            weights, means, covars = model.weights, model.means, model.covars
            if self.states == 0:
                self.choose_coordinates(weights, means, covars)
            for j in range(weights.shape[0]):
                for m in range(weights.shape[1]):
                    if weights[j, m] > 0:
                        self.slots[self.gaussians] = m
                        self.append(weights[j, m], &means[j, m, 0], &covars[j, m, 0])
                self.widest = max(self.widest, self.gaussians - self.first[self.states])
                self.states += 1
                self.first[self.states] = self.gaussians

    cdef void choose_coordinates(self, const double[:, ::1] weights, const double[:, :, ::1] means,
                                 const double[:, :, ::1] covars) noexcept:
        """Centre on the model's mean, and scale by its spread."""
        cdef ptrdiff_t j, m, d, states = weights.shape[0]
        for j in range(states):
            for m in range(weights.shape[1]):
                for d in range(self.features):
                    self.centre[d] += weights[j, m] / states * means[j, m, d]
        for j in range(states):
            for m in range(weights.shape[1]):
                for d in range(self.features):
                    self.scale[d] += weights[j, m] / states * (
                        covars[j, m, d] + (means[j, m, d] - self.centre[d]) ** 2
                    )
        for d in range(self.features):
            self.scale[d] = 1 / sqrt(self.scale[d])

    cdef void append(self, double weight, const double* mean, const double* covar) noexcept:
        cdef float* slopes = self.terms + 2 * self.gaussians * self.width
        cdef float* shifts = slopes + self.width
        cdef float* position = self.means + self.gaussians * self.width
        cdef double log_volume = self.features * log2(2 * M_PI), volume = 1
        cdef ptrdiff_t d
        for d in range(self.features):
            slopes[d] = min(sqrt(M_LOG2E / 2 / covar[d]) / self.scale[d], FARTHEST)
            position[d] = max(-FARTHEST, min((mean[d] - self.centre[d]) * self.scale[d], FARTHEST))
            shifts[d] = slopes[d] * position[d]
            volume *= covar[d]
            if not 1e-100 < volume < 1e100:
                log_volume += log2(volume)
                volume = 1
        self.peaks[self.gaussians] = log2(weight) - (log_volume + log2(volume)) / 2
        self.gaussians += 1

    cdef int score(self, Frames frames, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                   float* shares, float* scores) except -1 nogil:
        """Load a block, and write each state's log2 density to a row of `scores`.

        With `keep_shares`, a row of `shares` gets each Gaussian's posterior within its state.
        Without, `shares` is scratch space for the widest state.
        """
        cdef ptrdiff_t j, first, size
        cdef float* rows
        frames.load(start, count, self.centre, self.scale)
        for j in range(self.states):
            first, size = self.first[j], self.first[j + 1] - self.first[j]
            if keep_shares:
                rows = shares + first * PITCH
            else:
                rows = shares if size > 1 else scores + j * PITCH
            frames.kernels.score_gaussians(
                self.terms + 2 * first * self.width, self.peaks + first, size, frames.series,
                self.features, count, rows,
            )
            if keep_shares or size > 1:
                frames.kernels.mix(rows, size, count, keep_shares, scores + j * PITCH)
        return 0
