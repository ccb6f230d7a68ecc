"""Reads the caller's array a block at a time, in whatever layout it has, without copying it."""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.float cimport DBL_MAX
from libc.math cimport fabs, isfinite

from hmmcore._simd cimport BLOCK, PAD, PITCH, active_kernels, padded

import numpy as np


cdef inline bint gather(const cython.floating* source, const Py_ssize_t* strides, ptrdiff_t count,
                        ptrdiff_t features, double* series) noexcept nogil:
    cdef ptrdiff_t t, d, size = sizeof(cython.floating)
    cdef ptrdiff_t down = strides[0] // size, across = strides[1] // size
    cdef bint finite = True
    cdef double value
    for t in range(count):
        for d in range(features):
            series[d * PITCH + t] = value = source[t * down + d * across]
            finite &= fabs(value) <= DBL_MAX
    return finite


@cython.final
cdef class Frames(Buffers):
    """An aligned float32 or float64 array of shape (frames, features), and its current block.

    The block is centred and scaled in float64 before it is rounded to float32, so an offset or a
    unit costs no precision. `rows` has it by frame and `series` by feature. With `whitening`,
    the scale is a matrix.
    """

    def __cinit__(self, X, ptrdiff_t features, bint whitening=False):
        PyObject_GetBuffer(X, &self.view, PyBUF_RECORDS_RO)
        if self.view.ndim != 2 or not (<bytes>self.view.format).endswith((b"f", b"d")):
            raise ValueError("X must be a 2-D array of float32 or float64")
        if self.view.shape[1] != features:
            raise ValueError(f"X has {self.view.shape[1]} features, but the model has {features}")
        self.kernels = active_kernels()
        self.total = self.view.shape[0]
        self.features = features
        self.width = padded(features)
        self.rows = self.floats(padded(min(self.total, BLOCK)) * self.width)
        self.series = self.floats(self.width * PITCH)
        if whitening:
            self.deviations = self.doubles(PAD * self.width)
        if self.view.strides[1] != self.view.itemsize:
            self.gathered = self.doubles(min(self.total, BLOCK) * features)

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef inline double value(self, ptrdiff_t frame, ptrdiff_t feature) noexcept nogil:
        cdef const char* address = <const char*>self.view.buf + frame * self.view.strides[0]
        address += feature * self.view.strides[1]
        return (<double*>address)[0] if self.view.itemsize == 8 else (<float*>address)[0]

    cdef int load(self, ptrdiff_t start, ptrdiff_t count, const double* centre,
                  const double* scale) except -1 nogil:
        cdef ptrdiff_t t, d, stride = self.view.strides[0]
        cdef const char* source = <const char*>self.view.buf + start * stride
        cdef bint finite, is_double = self.view.itemsize == 8
        if self.gathered != NULL:
            for d in range(self.features):
                for t in range(count):
                    self.gathered[t * self.features + d] = self.value(start + t, d)
            source, stride, is_double = <const char*>self.gathered, 8 * self.features, True
        if self.deviations == NULL:
            finite = self.kernels.standardise(
                source, stride, is_double, count, self.features, centre, scale, self.rows
            )
        else:
            finite = self.kernels.whiten(
                source, stride, is_double, count, self.features, centre, scale, self.deviations,
                self.rows,
            )
        if not finite:
            with gil:
                self.refuse(start)
        self.kernels.transpose(self.rows, self.width, count, self.features, self.series, PITCH)
        return 0

    cdef bint load_exactly(self, ptrdiff_t start, ptrdiff_t count, double* series) noexcept nogil:
        """Write a block by series, as it came, and return whether every value is finite."""
        cdef const char* source = <const char*>self.view.buf + start * self.view.strides[0]
        if self.view.itemsize == 8:
            return gather(<const double*>source, self.view.strides, count, self.features, series)
        return gather(<const float*>source, self.view.strides, count, self.features, series)

    cdef int refuse(self, ptrdiff_t start) except -1:
        """Name the first value from this frame on that is not finite, if there is one."""
        cdef ptrdiff_t t, d
        for t in range(start, self.total):
            for d in range(self.features):
                if not isfinite(self.value(t, d)):
                    cause = "NaN" if self.value(t, d) != self.value(t, d) else "infinity"
                    raise ValueError(f"X must be finite, but has {cause} in row {t}, column {d}")
        return 0


def feature_moments(X, const double[::1] weights, const double[::1] origin,
                    const Py_ssize_t[::1] bounds):
    """Sums of deviations from `origin`, and of their squares: shape (2, features)."""
    cdef Frames frames = Frames(X, origin.shape[0])
    cdef double[:, ::1] sums = np.zeros((2, frames.features))
    cdef ptrdiff_t t, d, start = bounds[0], stop = bounds[1]
    cdef double deviation, weight
    with nogil:
        for t in range(start, stop):
            weight = 1 if weights is None else weights[t]
            for d in range(frames.features):
                deviation = frames.value(t, d) - origin[d]
                sums[0, d] += weight * deviation
                sums[1, d] += weight * deviation * deviation
    for d in range(frames.features):
        if not isfinite(sums[1, d]):
            frames.refuse(start)
            break
    return sums.base
