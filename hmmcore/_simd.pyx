"""Chooses the vector kernels for this CPU, and hands them memory."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.stdint cimport SIZE_MAX, uintptr_t
from libc.string cimport memset

import os


cdef extern from "kernels.h":
    const Kernels* supported_kernels(int index)

cdef enum:
    CACHE_LINE = 64

cdef const Kernels* active = NULL


cdef const Kernels* active_kernels() noexcept nogil:
    return active


def instruction_sets():
    """The instruction sets that this CPU can run, slowest first."""
    names = []
    while supported_kernels(len(names)) != NULL:
        names.append(supported_kernels(len(names)).name.decode())
    return tuple(names)


def instruction_set():
    """The instruction set in use: "baseline", "avx2" or "avx512"."""
    return active.name.decode()


def use_instruction_set(name):
    """Run later calls, in every thread, on one of `instruction_sets()`."""
    global active
    names = instruction_sets()
    if name not in names:
        raise ValueError(f"the instruction set must be one of {names} on this CPU, got {name!r}")
    active = supported_kernels(names.index(name))


use_instruction_set(os.environ.get("HMMCORE_SIMD") or list(instruction_sets()).pop())


cdef const double* values_of(array, ptrdiff_t count) except NULL:
    """The doubles of an array that the caller keeps alive. Far quicker than a memoryview."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    PyBuffer_Release(&view)
    if view.itemsize != sizeof(double) or view.len != count * view.itemsize:
        raise ValueError(f"expected an array of {count} float64 values")
    return <const double*>view.buf


cdef class Buffers:
    """A base for objects whose arrays are aligned to cache lines and freed with the object."""

    cdef void* allocate(self, size_t count, size_t item_size, bint zeroed) except NULL:
        cdef void* memory = NULL
        if count < SIZE_MAX // 2 // item_size:
            memory = PyMem_RawMalloc(count * item_size + CACHE_LINE)
        if memory == NULL:
            raise MemoryError(f"cannot allocate {count} values of {item_size} bytes")
        # Each allocation begins with a link to the one before.
        (<void**>memory)[0] = self.newest
        self.newest = memory
        memory = <char*>memory + (CACHE_LINE - <uintptr_t>memory % CACHE_LINE)
        return memset(memory, 0, count * item_size) if zeroed else memory

    cdef float* floats(self, size_t count, bint zeroed=False) except NULL:
        return <float*>self.allocate(count, sizeof(float), zeroed)

    cdef double* doubles(self, size_t count, bint zeroed=False) except NULL:
        return <double*>self.allocate(count, sizeof(double), zeroed)

    cdef ptrdiff_t* indices(self, size_t count) except NULL:
        return <ptrdiff_t*>self.allocate(count, sizeof(ptrdiff_t), True)

    def __dealloc__(self):
        cdef void* memory
        while self.newest != NULL:
            memory = self.newest
            self.newest = (<void**>memory)[0]
            PyMem_RawFree(memory)
