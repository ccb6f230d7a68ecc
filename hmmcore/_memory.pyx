"""Aligned arrays for the kernels. Everything here runs with the GIL held."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.stdint cimport SIZE_MAX, uintptr_t
from libc.string cimport memset


# malloc hands large blocks back to the system, and faulting their pages in again can double the
# time of a short call. So the last few are kept, except when a sanitizer has to see every free.
cdef extern from *:
    """
    #ifndef HMMCORE_RECYCLE
    #define HMMCORE_RECYCLE 1
    #endif
    """
    const bint HMMCORE_RECYCLE

cdef enum:
    CACHE_LINE = 64
    SPARES = 16
    SMALLEST_SPARE = 16384
    LARGEST_SPARE = 1048576

cdef Block* spares[SPARES]
cdef int next_evicted = 0


cdef Block* acquire(size_t size) noexcept:
    cdef Block* block
    cdef int slot
    for slot in range(SPARES if size >= SMALLEST_SPARE else 0):
        block = spares[slot]
        if block != NULL and size <= block.size <= size + size // 2:
            spares[slot] = NULL
            return block
    block = <Block*>PyMem_RawMalloc(sizeof(Block) + CACHE_LINE + size)
    if block != NULL:
        block.size = size
    return block


cdef void release(Block* block) noexcept:
    global next_evicted
    cdef int slot
    if HMMCORE_RECYCLE and SMALLEST_SPARE <= block.size <= LARGEST_SPARE:
        for slot in range(SPARES):
            if spares[slot] == NULL:
                spares[slot] = block
                return
        spares[next_evicted], block = block, spares[next_evicted]
        next_evicted = (next_evicted + 1) % SPARES
    PyMem_RawFree(block)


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
        cdef bint addressable = count < SIZE_MAX // 4 // item_size
        cdef Block* block = acquire(count * item_size) if addressable else NULL
        if block == NULL:
            raise MemoryError(f"cannot allocate {count} values of {item_size} bytes")
        block.older, self.newest = self.newest, block
        cdef char* memory = <char*>(block + 1)
        memory += CACHE_LINE - <uintptr_t>memory % CACHE_LINE
        return memset(memory, 0, count * item_size) if zeroed else <void*>memory

    cdef float* floats(self, size_t count, bint zeroed=False) except NULL:
        return <float*>self.allocate(count, sizeof(float), zeroed)

    cdef double* doubles(self, size_t count, bint zeroed=False) except NULL:
        return <double*>self.allocate(count, sizeof(double), zeroed)

    cdef ptrdiff_t* indices(self, size_t count) except NULL:
        return <ptrdiff_t*>self.allocate(count, sizeof(ptrdiff_t), True)

    def __dealloc__(self):
        cdef Block* block
        while self.newest != NULL:
            block, self.newest = self.newest, self.newest.older
            release(block)
