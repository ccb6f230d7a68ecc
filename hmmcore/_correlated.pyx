"""Gaussians with full covariances.

Frames are whitened once, in float64, by the first model's mean covariance. Float32 then has only
to resolve how each Gaussian differs from that, however strongly the features are correlated.
"""

cimport cython
from libc.math cimport M_LOG2E, M_PI, fabs, log2, sqrt
from libc.string cimport memcpy

from hmmcore._frames cimport Frames
from hmmcore._memory cimport values_of
from hmmcore._mixtures cimport Mixtures
from hmmcore._simd cimport MOST_SHIFT, PITCH, Weights
from hmmcore._triangular cimport factorise, solve

import numpy as np

cdef double SLOPE = sqrt(M_LOG2E / 2)  # makes a whitened feature's square its share of -log2 p
# Float32 products move a variance by about 1e-7 of itself, times the square of this.
cdef double MOST_CANCELLATION = 100
cdef double MOST_STRETCH = 1e6  # of a standard deviation, either way
cdef double SAME = 1e-8  # a matrix this near the identity is left out, as for tied covariances
cdef double RIDGE = 1e-12  # keeps rounding from making the mean of covariances singular


@cython.final
cdef class CorrelatedMixtures(Mixtures):
    """Coordinates are a padded row of centres, and a matrix that whitens a row of deviations.

    In its coordinates, Gaussian g has its mean in `centres` and is whitened by `matrices[g]`, or
    is white already if that is NULL.
    """

    cdef ptrdiff_t square
    cdef float* centres
    cdef float** matrices
    cdef double[::1] shared_root  # the Cholesky factor that undoes the shared coordinates
    cdef dict own_roots  # the same for remote Gaussians, by slot
    # Of the covariance that is being packed: its factor and, in the shared coordinates, the matrix
    # that whitens it and that matrix's inverse.
    cdef double[::1] root
    cdef double* matrix
    cdef double* inverse
    cdef double* offset
    cdef double* scratch

    def __cinit__(self, list models):
        cdef const double* weights
        cdef const double* means
        cdef const double* covars
        cdef ptrdiff_t i, size, sharing, g = 0
        self.correlated, self.square = True, self.features * self.features
        self.centres = self.floats(self.gaussians * self.width, True)
        self.matrices = <float**>self.allocate(self.gaussians, sizeof(void*), True)
        self.shared_root, self.root = np.empty(self.square), np.empty(self.square)
        self.matrix, self.inverse = self.doubles(self.square), self.doubles(self.square)
        self.offset, self.scratch = self.doubles(self.features), self.doubles(self.square)
        self.own_roots = {}
        self.choose_coordinates(models[0])
        for model in models:
            size = model.weights.size
            sharing = size * self.square // model.covars.size  # components for each covariance
            weights = values_of(model.weights, size)
            means = values_of(model.means, size * self.features)
            covars = values_of(model.covars, size // sharing * self.square)
            for i in range(size):
                if i % sharing == 0:
                    self.take_covariance(covars + i // sharing * self.square)
                if weights[i] > 0:
                    self.pack(g, weights[i], means + i * self.features)
                    g += 1

    cdef int choose_coordinates(self, model) except -1:
        cdef ptrdiff_t i, d, size = model.weights.size, states = len(model.weights)
        cdef ptrdiff_t sharing = size * self.square // model.covars.size
        cdef const double* weights = values_of(model.weights, size)
        cdef const double* means = values_of(model.means, size * self.features)
        cdef const double* covars = values_of(model.covars, size // sharing * self.square)
        cdef double* centre = self.doubles(self.features, True)
        cdef double* covar = self.doubles(self.square, True)
        cdef double share
        for i in range(size):
            share = weights[i] / states
            for d in range(self.features):
                centre[d] += share * means[i * self.features + d]
            for d in range(self.square):
                covar[d] += share * covars[i // sharing * self.square + d]
        for d in range(self.features):
            covar[d * self.features + d] *= 1 + RIDGE
        self.find_root(covar, self.shared_root)
        self.shared = self.whitening(centre, self.shared_root)
        self.log_unit = -self.log_volume(self.shared_root)
        return 0

    cdef int find_root(self, const double* covar, double[::1] root) except -1:
        if not factorise(covar, self.features, &root[0]):
            raise ValueError("covars must be positive definite")
        return 0

    cdef double* whitening(self, const double* centre, double[::1] root) except NULL:
        cdef ptrdiff_t i, d, features = self.features
        cdef double* coordinates = self.doubles((1 + features) * self.width, True)
        memcpy(coordinates, centre, features * sizeof(double))
        solve(&root[0], NULL, features, self.scratch)
        for i in range(features):
            for d in range(i + 1):
                coordinates[(1 + d) * self.width + i] = self.scratch[i * features + d]
        return coordinates

    cdef double log_volume(self, double[::1] root) noexcept:
        cdef ptrdiff_t d
        cdef double total = 0
        for d in range(self.features):
            total += log2(root[d * self.features + d])
        return total

    cdef int take_covariance(self, const double* covar) except -1:
        self.find_root(covar, self.root)
        solve(&self.root[0], &self.shared_root[0], self.features, self.matrix)
        solve(&self.shared_root[0], &self.root[0], self.features, self.inverse)
        return 0

    cdef int pack(self, ptrdiff_t g, double weight, const double* mean) except -1:
        cdef float* slopes = self.terms + 2 * g * self.width
        cdef float* shifts = slopes + self.width
        cdef ptrdiff_t i, d, features = self.features
        cdef double shift
        cdef double log_volume = self.log_volume(self.root) + features * log2(2 * M_PI) / 2
        self.peaks[g] = log2(weight) - log_volume - self.log_unit
        for i in range(features):
            slopes[i], shifts[i], self.offset[i] = SLOPE, 0, 0
            for d in range(i + 1):
                self.offset[i] += self.shared[(1 + d) * self.width + i] * (mean[d] - self.shared[d])
        if not self.is_resolved():
            self.coordinates[g] = self.whitening(mean, self.root)
            self.own_roots[self.slots[g]] = np.array(self.root)
            self.any_remote = True
            return 0
        self.coordinates[g] = self.shared
        for i in range(features):
            shift = 0
            for d in range(i + 1):
                shift += self.matrix[i * features + d] * self.offset[d]
            shifts[i], self.centres[g * self.width + i] = SLOPE * shift, self.offset[i]
        if not self.is_white():
            self.matrices[g] = self.floats(self.square)
            for i in range(self.square):
                self.matrices[g][i] = self.matrix[i]
        return 0

    cdef bint is_resolved(self) noexcept:
        """Whether float32 can score and sum this Gaussian in the shared coordinates."""
        cdef ptrdiff_t i, d, features = self.features
        cdef double variance, gain
        for d in range(features):
            variance = gain = 0
            for i in range(features):
                variance += self.inverse[d * features + i] ** 2
                gain += self.matrix[i * features + d] ** 2  # on an error in this feature
            if not (
                variance <= MOST_STRETCH**2
                and gain <= MOST_STRETCH**2
                and gain * variance <= MOST_CANCELLATION**2
                and sqrt(gain) * SLOPE * fabs(self.offset[d]) <= MOST_SHIFT
            ):
                return False
        return True

    cdef bint is_white(self) noexcept:
        cdef ptrdiff_t i, d
        for i in range(self.features):
            for d in range(i + 1):
                if fabs(self.matrix[i * self.features + d] - (i == d)) > SAME:
                    return False
        return True

    def in_data_units(self, first, second):
        cdef ptrdiff_t slot, slots = first.size // self.features
        cdef double[::1] root
        roots = np.empty(second.shape)
        cdef double* values = <double*>values_of(roots, slots * self.square)
        for slot in range(slots):
            root = self.own_roots[slot] if slot in self.own_roots else self.shared_root
            memcpy(values + slot * self.square, &root[0], self.square * sizeof(double))
        second = roots @ second @ np.ascontiguousarray(roots.mT)
        return (roots @ first[..., None])[..., 0], (second + second.mT) / 2

    cdef void score(self, Frames frames, ptrdiff_t count, ptrdiff_t first, ptrdiff_t size,
                    float* rows) noexcept nogil:
        cdef ptrdiff_t run, g = first, stop = first + size
        cdef const float* terms
        while g < stop:
            terms, run = self.terms + 2 * g * self.width, 1
            if self.matrices[g] != NULL:
                frames.kernels.score_projected(
                    self.matrices[g], terms, self.peaks[g], frames.series, self.features, count,
                    rows,
                )
            else:
                while g + run < stop and self.matrices[g + run] == NULL:
                    run += 1
                frames.kernels.score_gaussians(
                    terms, self.peaks + g, run, frames.series, self.features, count, rows
                )
            g += run
            rows += run * PITCH

    cdef double add(self, Frames frames, ptrdiff_t count, ptrdiff_t g, const Weights* weights,
                    float* scratch, double* moments) noexcept nogil:
        return frames.kernels.add_products(
            weights, count, frames.rows, self.features, self.centres + g * self.width,
            scratch, moments, moments + self.width,
        )

    cdef void write(self, ptrdiff_t g, const double* moments, double* first,
                    double* second) noexcept nogil:
        """Still in the Gaussian's coordinates: undoing them costs too much to do for each chunk."""
        cdef ptrdiff_t i, d, features = self.features
        memcpy(first, moments, features * sizeof(double))
        for i in range(features):
            for d in range(i + 1):
                second[i * features + d] = second[d * features + i] = (
                    moments[(1 + i) * self.width + d]
                )
