"""Gaussians with diagonal covariances."""

cimport cython
from libc.math cimport isnan, log2, sqrt

from hmmcore._frames cimport Frames
from hmmcore._memory cimport values_of
from hmmcore._mixtures cimport Mixtures
from hmmcore._simd cimport Weights, active_kernels


@cython.final
cdef class DiagonalMixtures(Mixtures):
    """Coordinates are a padded row of centres and one of scales."""

    def __cinit__(self, list models):
        cdef const double* weights
        cdef const double* means
        cdef const double* covars
        cdef ptrdiff_t i, size, g = 0
        self.shared = self.doubles(2 * self.width, True)
        for model in models:
            size, variances = model.weights.size, model.variances
            weights = values_of(model.weights, size)
            means = values_of(model.means, size * self.features)
            covars = values_of(variances, size * self.features)
            if g == 0:
                self.choose_coordinates(size, weights, means, covars)
            for i in range(size):
                if weights[i] > 0:
                    self.pack(g, weights[i], means + i * self.features, covars + i * self.features)
                    g += 1

    cdef void choose_coordinates(self, ptrdiff_t count, const double* weights, const double* means,
                                 const double* covars) noexcept:
        """Centre on the first model's mean, and scale by its typical standard deviation."""
        cdef double* centre = self.shared
        cdef double* scale = self.shared + self.width
        cdef ptrdiff_t i, d, features = self.features
        cdef double weight, total = 0
        for i in range(count):
            weight = weights[i]
            total += weight
            for d in range(features):
                centre[d] += weight * means[i * features + d]
                scale[d] += weight * covars[i * features + d]
        for d in range(features):
            centre[d] /= total
            scale[d] = sqrt(total / scale[d])
        self.log_unit = self.log_unit_of(self.shared)

    cdef double log_unit_of(self, const double* coordinates) noexcept:
        cdef ptrdiff_t d
        cdef double total = 0
        for d in range(self.features):
            total += log2(coordinates[self.width + d])
        return total

    cdef int pack(self, ptrdiff_t g, double weight, const double* mean,
                  const double* covar) except -1:
        cdef float* terms = self.terms + 2 * g * self.width
        cdef double* own = self.shared
        cdef ptrdiff_t d
        pack = active_kernels().pack_gaussian
        cdef double peak = pack(mean, covar, self.features, own, own + self.width, terms)
        if isnan(peak):
            own = self.doubles(2 * self.width, True)
            for d in range(self.features):
                own[d], own[self.width + d] = mean[d], 1 / sqrt(covar[d])
            peak = pack(mean, covar, self.features, own, own + self.width, terms)
            peak += self.log_unit_of(own) - self.log_unit
            self.any_remote = True
        self.coordinates[g] = own
        self.peaks[g] = peak + log2(weight)
        return 0

    cdef void score(self, Frames frames, ptrdiff_t count, ptrdiff_t first, ptrdiff_t size,
                    float* rows) noexcept nogil:
        frames.kernels.score_gaussians(
            self.terms + 2 * first * self.width, self.peaks + first, size, frames.series,
            self.features, count, rows,
        )

    cdef double add(self, Frames frames, ptrdiff_t count, ptrdiff_t g, const Weights* weights,
                    float* scratch, double* moments) noexcept nogil:
        return frames.kernels.add_moments(
            weights, count, frames.rows, self.features, self.terms + 2 * g * self.width, moments,
            moments + self.width,
        )

    cdef void write(self, ptrdiff_t g, const double* moments, double* first,
                    double* second) noexcept nogil:
        cdef ptrdiff_t d
        cdef double unit
        for d in range(self.features):
            unit = 1 / self.coordinates[g][self.width + d]
            first[d] = moments[d] * unit
            second[d] = moments[self.width + d] * unit * unit
