"""The M-step, and the choice of the component to prune."""

import numpy as np

# What a model allows never becomes impossible just because the data did not use it.
cdef double LEAST_PROBABILITY = 1e-10
# A row or a Gaussian with less evidence than this, in frames, keeps its values.
cdef double LEAST_COUNT = 1e-6


def updated_probabilities(const double[:, ::1] old, const double[:, ::1] counts):
    """Each row of counts, normalised. Zeros of `old` stay zeros, and nothing else becomes one."""
    cdef double[:, ::1] new = np.empty((old.shape[0], old.shape[1]))
    cdef ptrdiff_t i, j
    cdef double evidence, total
    for i in range(old.shape[0]):
        evidence = total = 0
        for j in range(old.shape[1]):
            evidence += counts[i, j]
        for j in range(old.shape[1]):
            if old[i, j] == 0 or evidence < LEAST_COUNT:
                new[i, j] = old[i, j]
            else:
                new[i, j] = max(counts[i, j] / evidence, LEAST_PROBABILITY)
            total += new[i, j]
        for j in range(old.shape[1]):
            new[i, j] /= total
    return new.base


def updated_gaussians(parameters, statistics, const double[::1] floor):
    """Maximum-likelihood means, and variances about those new means, of at least `floor`."""
    cdef double[:, :, ::1] means = parameters.means.copy(), covars = parameters.covars.copy()
    cdef const double[:, ::1] counts = statistics.counts
    cdef const double[:, :, ::1] origin = statistics.origin
    cdef const double[:, :, ::1] first = statistics.deviations
    cdef const double[:, :, ::1] second = statistics.squared_deviations
    cdef ptrdiff_t j, m, d
    cdef double move, share
    for j in range(means.shape[0]):
        for m in range(means.shape[1]):
            if counts[j, m] < LEAST_COUNT:
                continue
            share = 1 / counts[j, m]
            for d in range(means.shape[2]):
                move = first[j, m, d] * share
                means[j, m, d] = origin[j, m, d] + move
                covars[j, m, d] = max(second[j, m, d] * share - move * move, floor[d])
    return means.base, covars.base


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
