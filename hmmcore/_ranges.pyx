"""Checks of arguments. On a small model NumPy's reductions would cost more than scoring it."""

from libc.math cimport fabs, floor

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


def total_of_counts(array):
    """The sum of a contiguous float64 array; None unless all are whole numbers of at least 1."""
    cdef ptrdiff_t i, size = array.size
    cdef const double* values = values_of(array, size)
    cdef double total = 0
    for i in range(size):
        if not 1 <= values[i] == floor(values[i]):
            return None
        total += values[i]
    return total


def least_step(const Py_ssize_t[::1] bounds):
    """The length of the shortest sequence."""
    cdef ptrdiff_t i, least = bounds[1] - bounds[0]
    for i in range(2, bounds.shape[0]):
        least = min(bounds[i] - bounds[i - 1], least)
    return least
