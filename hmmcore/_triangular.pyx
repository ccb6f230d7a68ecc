"""Cholesky factors, as square arrays of float64 whose upper triangles are zero.

NumPy has no triangular solver, and its `cholesky` does not say which matrix of a stack failed.
"""

from libc.math cimport INFINITY, sqrt

from hmmcore._memory cimport values_of

import numpy as np


cdef bint factorise(const double* matrix, ptrdiff_t size, double* root) noexcept nogil:
    """root @ root.T = matrix, from its lower triangle. False if it is not positive definite."""
    cdef ptrdiff_t i, j, k
    cdef double factor
    # The transpose is built first, in the upper triangle, where each update runs along a row.
    for i in range(size):
        for j in range(i, size):
            root[i * size + j] = matrix[j * size + i]
        for k in range(i):
            factor = root[k * size + i]
            for j in range(i, size):
                root[i * size + j] -= factor * root[k * size + j]
        if not 0 < root[i * size + i] < INFINITY:
            return False
        factor = 1 / sqrt(root[i * size + i])
        for j in range(i, size):
            root[i * size + j] *= factor
    for i in range(size):
        for j in range(i):
            root[i * size + j], root[j * size + i] = root[j * size + i], 0
    return True


cdef void solve(const double* root, const double* right, ptrdiff_t size,
                double* result) noexcept nogil:
    """root @ result = right, where `right` is lower-triangular, or NULL for the identity."""
    cdef ptrdiff_t i, j, k
    cdef double factor
    cdef double* row
    for i in range(size):
        row = result + i * size
        for j in range(size):
            row[j] = i == j if right == NULL else right[i * size + j]
        for k in range(i):
            factor = root[i * size + k]
            for j in range(k + 1):
                row[j] -= factor * result[k * size + j]
        factor = 1 / root[i * size + i]
        for j in range(i + 1):
            row[j] *= factor


def positive_definite(matrices):
    """Whether each matrix of a contiguous stack is so."""
    cdef ptrdiff_t i, size = matrices.shape[matrices.ndim - 1]
    cdef ptrdiff_t count = matrices.size // size // size
    cdef const double* values = values_of(matrices, matrices.size)
    cdef double[::1] root = np.empty(size * size)
    cdef unsigned char[::1] answers = np.empty(count, np.uint8)
    with nogil:
        for i in range(count):
            answers[i] = factorise(values + i * size * size, size, &root[0])
    return answers.base.view(bool).reshape(matrices.shape[:matrices.ndim - 2])


def roots_and_inverses(const double[:, :, ::1] matrices):
    """The factor of each matrix of a stack, and each factor's inverse."""
    cdef ptrdiff_t i, size = matrices.shape[1]
    cdef double[:, :, ::1] roots = np.empty_like(matrices), inverses = np.empty_like(matrices)
    for i in range(matrices.shape[0]):
        if not factorise(&matrices[i, 0, 0], size, &roots[i, 0, 0]):
            raise ValueError(f"matrix {i} is not positive definite")
        solve(&roots[i, 0, 0], NULL, size, &inverses[i, 0, 0])
    return roots.base, inverses.base
