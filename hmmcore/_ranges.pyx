"""Checks of parameters. On a small model NumPy's reductions would cost more than scoring it."""

from libc.math cimport fabs

from hmmcore._memory cimport values_of


def within(array, double low, double high):
    """Whether every value of a contiguous float64 array is in this range. NaN is not."""
    cdef ptrdiff_t i, size = array.size
    cdef const double* values = values_of(array, size)
    for i in range(size):
        if not low <= values[i] <= high:
            return False
    return True


def first_bad_sum(rows, double tolerance):
    """(row, sum) for the first row, along the last axis, that does not sum to 1; or None."""
    cdef ptrdiff_t row, i, size = rows.size, width = rows.shape[rows.ndim - 1]
    cdef const double* values = values_of(rows, size)
    cdef double total
    for row in range(size // width):
        total = 0
        for i in range(width):
            total += values[row * width + i]
        if fabs(total - 1) > tolerance:
            return row, total
    return None
