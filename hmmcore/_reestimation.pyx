"""The M-step, and the choice of the component to prune."""

from hmmcore._memory cimport values_of

import numpy as np

# What a model allows never becomes impossible just because the data did not use it.
cdef double LEAST_PROBABILITY = 1e-10


def updated_probabilities(const double[:, ::1] old, const double[:, ::1] counts, double least):
    """Each row of counts, normalised, unless it adds up to less than `least`.

    Zeros of `old` stay zeros, and nothing else becomes one.
    """
    cdef double[:, ::1] new = np.empty((old.shape[0], old.shape[1]))
    cdef ptrdiff_t i, j
    cdef double evidence, total
    for i in range(old.shape[0]):
        evidence = total = 0
        for j in range(old.shape[1]):
            evidence += counts[i, j]
        for j in range(old.shape[1]):
            if old[i, j] == 0 or evidence < least:
                new[i, j] = old[i, j]
            else:
                new[i, j] = max(counts[i, j] / evidence, LEAST_PROBABILITY)
            total += new[i, j]
        for j in range(old.shape[1]):
            new[i, j] /= total
    return new.base


def updated_moments(old_means, statistics, double least, bint move_means):
    """Maximum-likelihood means, and the sums of squared deviations from them.

    A component that counts less than `least` keeps its mean.
    """
    second = statistics.squared_deviations
    new_means, scatter = old_means.copy(), np.empty_like(second)
    cdef double[:, :, ::1] means = new_means
    cdef ptrdiff_t j, m, d, e, at = 0, features = means.shape[2], size = second.size
    cdef const double* counts = values_of(statistics.counts, means.shape[0] * means.shape[1])
    cdef const double* origin = values_of(statistics.origin, new_means.size)
    cdef const double* first = values_of(statistics.deviations, new_means.size)
    cdef const double* squares = values_of(second, size)
    cdef double* result = <double*>values_of(scatter, size)
    cdef double[::1] move = np.empty(features)
    cdef bint products = second.ndim == 4
    cdef double count
    for j in range(means.shape[0]):
        for m in range(means.shape[1]):
            count = counts[j * means.shape[1] + m]
            for d in range(features):
                if move_means and count >= least:
                    move[d] = first[d] / count
                    means[j, m, d] = origin[d] + move[d]
                else:
                    move[d] = means[j, m, d] - origin[d]
            for d in range(features):
                for e in range(0 if products else d, features if products else d + 1):
                    result[at] = squares[at] + count * (move[d] * move[e]) - (
                        first[d] * move[e] + first[e] * move[d]
                    )
                    at += 1
            origin += features
            first += features
    return new_means, scatter


def weakest_component(const double[:, ::1] weights, const double[:, ::1] counts, double threshold):
    """(state, component, share) for the smallest share of a state's summed gamma in the model.

    None if no share is below the threshold. A state's last component is never chosen.
    """
    cdef ptrdiff_t j, m, alive
    cdef double total, share
    weakest = None
    for j in range(weights.shape[0]):
        alive, total = 0, 0
        for m in range(weights.shape[1]):
            alive += weights[j, m] > 0
            total += counts[j, m]
        for m in range(weights.shape[1] if alive > 1 else 0):
            share = counts[j, m] / total if total > 0 else 0
            if weights[j, m] > 0 and share < threshold:
                weakest, threshold = (j, m, share), share
    return weakest
