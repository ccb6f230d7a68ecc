"""States' emission densities: packed once, then scored and summed a block of frames at a time."""

cimport cython
from libc.math cimport isnan, log2, sqrt

from hmmcore._memory cimport values_of
from hmmcore._simd cimport PITCH, active_kernels, padded


@cython.final
cdef class Mixtures(Buffers):
    """The Gaussians of every state of some models, end to end. Those of weight 0 are left out.

    State j owns Gaussians first[j] to first[j + 1], and `slots` has each one's index in its state.

    Frames are rounded to float32 in coordinates, a padded row of centres and one of scales, that
    nearly all Gaussians share. A remote one, too narrow and far away for that, has its own.
    Densities are in the shared units: adding `log_unit` gives them in the data's.
    """

    def __cinit__(self, list models):
        cdef const double* weights
        cdef const double* means
        cdef const double* covars
        cdef ptrdiff_t i, size, n_mix, states = 0, room = 0
        for model in models:
            states += len(model.weights)
            room += model.weights.size
        self.features = models[0].means.shape[2]
        self.width = padded(self.features)
        self.first = self.indices(states + 1)
        self.slots = self.indices(room)
        self.shared = self.doubles(2 * self.width, True)
        self.coordinates = <double**>self.allocate(room, sizeof(void*), False)
        self.terms = self.floats(2 * room * self.width)
        self.peaks = self.floats(room)
        for model in models:
            size = model.weights.size
            n_mix = size // len(model.weights)
            weights = values_of(model.weights, size)
            means = values_of(model.means, size * self.features)
            covars = values_of(model.covars, size * self.features)
            if self.states == 0:
                self.choose_coordinates(size, weights, means, covars)
            for i in range(size):
                if weights[i] > 0:
                    self.slots[self.gaussians] = i % n_mix
                    self.append(weights[i], means + i * self.features, covars + i * self.features)
                if i % n_mix == n_mix - 1:
                    self.widest = max(self.widest, self.gaussians - self.first[self.states])
                    self.states += 1
                    self.first[self.states] = self.gaussians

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

    cdef int append(self, double weight, const double* mean, const double* covar) except -1:
        cdef float* terms = self.terms + 2 * self.gaussians * self.width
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
        self.coordinates[self.gaussians] = own
        self.peaks[self.gaussians] = peak + log2(weight)
        self.gaussians += 1
        return 0


@cython.final
cdef class Emissions(Buffers):
    """The working memory of one call: the current block, and the moments summed so far."""

    def __cinit__(self, Mixtures mixtures, X, bint keep_shares, bint summing):
        self.mixtures = mixtures
        self.frames = Frames(X, mixtures.features)
        if mixtures.any_remote:
            self.remote_frames = Frames(X, mixtures.features)
        self.shares = self.floats(PITCH * (mixtures.gaussians if keep_shares else mixtures.widest))
        if summing:
            self.counts = self.doubles(mixtures.gaussians, True)
            self.moments = self.doubles(2 * mixtures.gaussians * mixtures.width, True)

    cdef int score(self, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                   float* scores) except -1 nogil:
        """Load a block, and write each state's log2 density to a row of `scores`.

        With `keep_shares`, each Gaussian's posterior within its state stays in a row of `shares`.
        """
        cdef ptrdiff_t j, first, size, width = self.mixtures.width
        cdef const float* terms
        cdef const float* peaks
        cdef float* rows
        self.start, self.count = start, count
        self.frames.load(start, count, self.mixtures.shared, self.mixtures.shared + width)
        for j in range(self.mixtures.states):
            first = self.mixtures.first[j]
            size = self.mixtures.first[j + 1] - first
            terms, peaks = self.mixtures.terms + 2 * first * width, self.mixtures.peaks + first
            if not keep_shares and not self.mixtures.any_remote:
                self.frames.kernels.score_mixture(
                    terms, peaks, size, self.frames.series, self.frames.features, count,
                    self.shares, scores + j * PITCH,
                )
                continue
            rows = self.shares + (first * PITCH if keep_shares else 0)
            self.frames.kernels.score_gaussians(
                terms, peaks, size, self.frames.series, self.frames.features, count, rows
            )
            self.score_remote(first, first + size, rows)
            self.frames.kernels.mix(rows, size, count, keep_shares, scores + j * PITCH)
        return 0

    cdef int score_remote(self, ptrdiff_t first, ptrdiff_t stop, float* rows) except -1 nogil:
        """Score the remote Gaussians of a state again, each on frames rounded near itself."""
        cdef ptrdiff_t g, width = self.mixtures.width
        cdef const double* own
        for g in range(first, stop):
            own = self.mixtures.coordinates[g]
            if own != self.mixtures.shared:
                self.remote_frames.load(self.start, self.count, own, own + width)
                self.frames.kernels.score_gaussians(
                    self.mixtures.terms + 2 * g * width, self.mixtures.peaks + g, 1,
                    self.remote_frames.series, self.frames.features, self.count,
                    rows + (g - first) * PITCH,
                )
        return 0

    cdef int add_moments(self, const float* occupancy) except -1 nogil:
        """Add the block that was scored with `keep_shares`, given state posteriors by series."""
        cdef ptrdiff_t j, g, width = self.mixtures.width
        cdef const double* own
        cdef const float* rows
        for j in range(self.mixtures.states):
            for g in range(self.mixtures.first[j], self.mixtures.first[j + 1]):
                own, rows = self.mixtures.coordinates[g], self.frames.rows
                if own != self.mixtures.shared:
                    self.remote_frames.load(self.start, self.count, own, own + width)
                    rows = self.remote_frames.rows
                self.counts[g] += self.frames.kernels.add_moments(
                    self.shares + g * PITCH, occupancy + j * PITCH, self.count, rows,
                    self.frames.features, self.mixtures.terms + 2 * g * width,
                    self.moments + 2 * g * width, self.moments + (2 * g + 1) * width,
                )
        return 0

    cdef void write_moments(self, double[:, ::1] counts, double[:, :, ::1] first,
                            double[:, :, ::1] second) noexcept nogil:
        """In the data's units, about each Gaussian's mean, by state and component."""
        cdef ptrdiff_t j, g, m, d, width = self.mixtures.width
        cdef const double* scale
        cdef double unit
        for j in range(self.mixtures.states):
            for g in range(self.mixtures.first[j], self.mixtures.first[j + 1]):
                m, scale = self.mixtures.slots[g], self.mixtures.coordinates[g] + width
                counts[j, m] = self.counts[g]
                for d in range(first.shape[2]):
                    unit = 1 / scale[d]
                    first[j, m, d] = self.moments[2 * g * width + d] * unit
                    second[j, m, d] = self.moments[(2 * g + 1) * width + d] * unit * unit
