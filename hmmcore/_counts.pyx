"""States that emit independent Poisson counts.

Scores are formed in float64, since their terms nearly cancel when counts are large.
"""

cimport cython
from libc.math cimport INFINITY, M_LOG2E, M_PI, lgamma, log

from hmmcore._emissions cimport Densities, Emissions, narrow_scores
from hmmcore._frames cimport Frames
from hmmcore._memory cimport values_of
from hmmcore._simd cimport BLOCK, PITCH, Weights, padded

import numpy as np

cdef double LARGEST_COUNT = 1e15

cdef enum:
    TABLED = 1024

cdef double[TABLED] log_factorials
for count in range(TABLED):
    log_factorials[count] = lgamma(count + 1)


cdef inline double log_factorial(double count) noexcept nogil:
    """Past the table, Stirling's series is within 1e-11 and, unlike lgamma, safe on threads."""
    if count < TABLED:
        return log_factorials[<ptrdiff_t>count]
    return (count + 0.5) * log(count) - count + log(2 * M_PI) / 2 + 1 / (12 * count)


@cython.final
cdef class PoissonRates(Densities):
    cdef ptrdiff_t features, width
    cdef double* log_rates
    cdef double* totals
    cdef float* terms  # as of Gaussians with a slope of 1, for summing moments about the rates

    def __cinit__(self, rates):
        self.states, self.features = rates.shape
        self.width = padded(self.features)
        cdef const double* rate = values_of(rates, self.states * self.features)
        cdef ptrdiff_t j, d
        self.log_rates = self.doubles(self.states * self.features)
        self.totals = self.doubles(self.states, True)
        self.terms = self.floats(2 * self.states * self.width, True)
        for j in range(self.states):
            for d in range(self.width):
                self.terms[2 * j * self.width + d] = 1
            for d in range(self.features):
                self.log_rates[j * self.features + d] = log(rate[d])
                self.terms[(2 * j + 1) * self.width + d] = rate[d]
                self.totals[j] += rate[d]
            rate += self.features

    cdef Emissions read(self, X, bint summing):
        return CountEmissions(self, X, summing)


@cython.final
cdef class CountEmissions(Emissions):
    cdef PoissonRates rates
    cdef Frames frames
    cdef ptrdiff_t count
    cdef double* series
    cdef double* exact
    cdef float* rows
    cdef float* certain
    cdef double[::1] counts
    cdef double[:, :, ::1] moments

    def __cinit__(self, PoissonRates rates, X, bint summing):
        cdef ptrdiff_t t
        self.rates, self.frames = rates, Frames(X, rates.features)
        self.total = self.frames.total
        self.series = self.doubles(rates.features * PITCH)
        self.exact = self.doubles(rates.states * PITCH)
        self.rows = self.floats(min(self.total, BLOCK) * rates.width, True)
        if summing:
            self.counts = np.zeros(rates.states)
            self.moments = np.zeros((2, rates.states, rates.width))
            self.certain = self.floats(PITCH)
            for t in range(PITCH):
                self.certain[t] = 1

    cdef double score(self, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                      float* scores) except? -1 nogil:
        cdef ptrdiff_t j, d, t, features = self.rates.features
        cdef double log_rate, log_divisor = self.load(start, count)
        cdef const double* series
        cdef double* row
        for j in range(self.rates.states):
            row = self.exact + j * PITCH
            for t in range(count):
                row[t] = -self.rates.totals[j]
            for d in range(features):
                log_rate, series = self.rates.log_rates[j * features + d], self.series + d * PITCH
                if log_rate > -INFINITY:
                    for t in range(count):
                        row[t] += series[t] * log_rate
                else:
                    for t in range(count):
                        row[t] = -INFINITY if series[t] else row[t]
        return narrow_scores(self.exact, self.rates.states, count, scores) - log_divisor * M_LOG2E

    cdef double load(self, ptrdiff_t start, ptrdiff_t count) except -1 nogil:
        """Check a block's counts, and return the sum of the logs of their factorials."""
        cdef ptrdiff_t d, t
        cdef double value, total = 0
        self.count = count
        if not self.frames.load_exactly(start, count, self.series):
            with gil:
                self.frames.refuse(start)
        for d in range(self.rates.features):
            for t in range(count):
                value = self.series[d * PITCH + t]
                if not (0 <= value <= LARGEST_COUNT and value == <long long>value):
                    with gil:
                        raise ValueError(
                            f"X must hold whole counts from 0 to {LARGEST_COUNT:g}, but has "
                            f"{value:g} in row {start + t}, column {d}"
                        )
                self.rows[t * self.rates.width + d] = value
                total += log_factorial(value)
        return total

    cdef int add(self, const float* occupancy, const float* importance) except -1 nogil:
        cdef ptrdiff_t j
        cdef Weights weights
        for j in range(self.rates.states):
            weights = Weights(self.certain, occupancy + j * PITCH, NULL)
            self.counts[j] += self.frames.kernels.add_moments(
                &weights, self.count, self.rows, self.rates.features,
                self.rates.terms + 2 * j * self.rates.width, &self.moments[0, j, 0],
                &self.moments[1, j, 0],
            )
        return 0

    cdef tuple sums(self):
        first, second = self.moments.base[:, :, None, :self.rates.features].copy()
        return self.counts.base[:, None], first, second
