"""States that emit one symbol from a table of probabilities."""

cimport cython
from libc.math cimport log2

from hmmcore._emissions cimport Densities, Emissions
from hmmcore._memory cimport values_of
from hmmcore._simd cimport PITCH

import numpy as np


@cython.final
cdef class SymbolTables(Densities):
    """A row of log2 probabilities for each state."""

    cdef ptrdiff_t symbols
    cdef float* table

    def __cinit__(self, emissionprob):
        self.states, self.symbols = emissionprob.shape
        cdef ptrdiff_t i, size = self.states * self.symbols
        cdef const double* probabilities = values_of(emissionprob, size)
        self.table = self.floats(size)
        for i in range(size):
            self.table[i] = log2(probabilities[i])

    cdef Emissions read(self, X, bint summing):
        return SymbolEmissions(self, X, summing)


@cython.final
cdef class SymbolEmissions(Emissions):
    cdef SymbolTables tables
    cdef const Py_ssize_t[:, ::1] column
    cdef const Py_ssize_t* block
    cdef ptrdiff_t count
    cdef double[:, ::1] counts

    def __cinit__(self, SymbolTables tables, X, bint summing):
        self.tables, self.column, self.total = tables, X, len(X)
        if summing:
            self.counts = np.zeros((tables.states, tables.symbols))

    cdef double score(self, ptrdiff_t start, ptrdiff_t count, bint keep_shares,
                      float* scores) except? -1 nogil:
        cdef const Py_ssize_t* block = &self.column[start, 0]
        cdef ptrdiff_t j, t, symbols = self.tables.symbols
        cdef const float* row
        self.block, self.count = block, count
        for t in range(count):
            if <size_t>block[t] >= <size_t>symbols:
                with gil:
                    raise ValueError(
                        f"X has the symbol {block[t]} in row {start + t}, but the model's symbols "
                        f"are 0 to {symbols - 1}. To allow for more, train with n_symbols"
                    )
        for j in range(self.tables.states):
            row = self.tables.table + j * symbols
            for t in range(count):
                scores[j * PITCH + t] = row[block[t]]
        return 0

    cdef int add(self, const float* occupancy, const float* importance) except -1 nogil:
        cdef ptrdiff_t j, t, symbols = self.tables.symbols
        cdef double* column
        for t in range(self.count):
            column = &self.counts[0, self.block[t]]
            for j in range(self.tables.states):
                column[j * symbols] += occupancy[j * PITCH + t]
        return 0

    cdef tuple sums(self):
        moments = np.empty((self.tables.states, self.tables.symbols, 0))
        return self.counts.base, moments, moments
