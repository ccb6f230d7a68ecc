"""The transitions of one model, or of several side by side, packed for the kernels."""

cimport cython
from libc.math cimport INFINITY, log2

from hmmcore._simd cimport PAD, padded

# When every transition is at least this likely, a state whose emission underflows (below 2^-125 of
# the best) holds under 1e-13 of the probability, whatever follows. Such a model can run on scaled
# probabilities, with no exp or log in the recursion. Any other model runs in the log domain.
cdef double LINEAR_FLOOR = 1e-12


@cython.final
cdef class Transitions(Buffers):
    """A block-diagonal transition matrix, in which model i has states first[i] to first[i + 1].

    Only a single model has backward arcs, and only a single model can be `linear`.
    """

    def __cinit__(self, list models):
        cdef const double[:, ::1] transmat
        cdef const double[::1] startprob, endprob
        cdef ptrdiff_t i, j
        self.models = len(models)
        self.first = self.indices(self.models + 1)
        for i in range(self.models):
            self.first[i + 1] = self.first[i] + len(models[i].startprob)
        self.states = self.first[self.models]
        self.width = padded(self.states)
        self.log_start = self.floats(self.states)
        self.log_end = self.floats(self.states)
        cdef const double** matrices = <const double**>self.allocate(self.models, sizeof(void*), False)
        for i in range(self.models):
            model = models[i]
            startprob, transmat, endprob = model.startprob, model.transmat, model.endprob
            matrices[i] = &transmat[0, 0]
            for j in range(startprob.shape[0]):
                self.log_start[self.first[i] + j] = log2(startprob[j])
                self.log_end[self.first[i] + j] = log2(endprob[j])

        self.lay_bands(&self.forward.bands, matrices, False)
        if self.models > 1:
            return
        self.linear = True
        for j in range(self.states * self.states):
            self.linear &= matrices[0][j] >= LINEAR_FLOOR
        if self.linear:
            self.forward.matrix = self.lay_matrix(matrices[0], False)
            self.backward.matrix = self.lay_matrix(matrices[0], True)
        else:
            self.lay_bands(&self.backward.bands, matrices, True)

    cdef int lay_bands(self, Bands* bands, const double** matrices, bint backward) except -1:
        """Keep, for each group of PAD states, the diagonals that hold a transition."""
        cdef ptrdiff_t i, j, other, size, state, band, reach = 0, total = 0
        cdef ptrdiff_t groups = self.width // PAD
        cdef double probability
        cdef bint filling
        for i in range(self.models):
            reach = max(reach, self.first[i + 1] - self.first[i])
        # For each group and diagonal: 0 if it is empty, and otherwise its band's number plus one.
        cdef ptrdiff_t* numbers = self.indices(groups * 2 * reach)
        bands.states = self.states
        bands.first = self.indices(groups + 1)

        for filling in range(2):
            for i in range(self.models):
                size = self.first[i + 1] - self.first[i]
                for j in range(size):
                    state = self.first[i] + j
                    for other in range(size):
                        probability = matrices[i][j * size + other if backward else other * size + j]
                        band = (state // PAD * 2 + 1) * reach + other - j
                        if probability > 0 and filling:
                            bands.offsets[numbers[band] - 1] = other - j
                            bands.weights[(numbers[band] - 1) * PAD + state % PAD] = log2(probability)
                        elif probability > 0:
                            numbers[band] = 1
            if filling:
                break
            for band in range(groups * 2 * reach):
                if numbers[band]:
                    total += 1
                    numbers[band] = total
                bands.first[band // (2 * reach) + 1] = total
            bands.offsets = self.indices(total)
            bands.weights = self.doubles(total * PAD)
            for j in range(total * PAD):
                bands.weights[j] = -INFINITY
        return 0

    cdef double* lay_matrix(self, const double* transmat, bint backward) except NULL:
        cdef double* matrix = self.doubles(self.states * self.width, True)
        cdef ptrdiff_t i, j
        for i in range(self.states):
            for j in range(self.states):
                matrix[j * self.width + i if backward else i * self.width + j] = (
                    transmat[i * self.states + j]
                )
        return matrix
