# The start of each allocation.
cdef struct Block:
    Block* older
    size_t size


cdef const double* values_of(array, ptrdiff_t count) except NULL


cdef class Buffers:
    cdef Block* newest

    cdef void* allocate(self, size_t count, size_t item_size, bint zeroed) except NULL
    cdef float* floats(self, size_t count, bint zeroed=*) except NULL
    cdef double* doubles(self, size_t count, bint zeroed=*) except NULL
    cdef ptrdiff_t* indices(self, size_t count) except NULL
