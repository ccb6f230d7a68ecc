"""The transitions of one model, or of several side by side, packed for the kernels."""

cimport cython
from libc.math cimport INFINITY, log2

from hmmcore._memory cimport values_of
from hmmcore._simd cimport FEW_STATES, PAD, padded

# When every transition is at least this likely, a state whose emission underflows (below 2^-125 of
# the best) holds under 1e-13 of the probability, whatever follows. Such a model can run on scaled
# probabilities, with no exp or log in the recursion. Any other model runs in the log domain,
# except for the blocks on which the trellis finds that scaled probabilities lose nothing.
cdef double LINEAR_FLOOR = 1e-12
cdef double UNDERFLOW = 2.0 ** -125  # a matrix leaves out what is smaller, as emissions do
cdef ptrdiff_t ROWS_PER_BAND = 6  # a band in the log domain costs as much as these rows of a matrix


@cython.final
cdef class Transitions(Buffers):
    """A block-diagonal transition matrix, in which model i has states first[i] to first[i + 1].

    Only a single model has backward arcs, and only a single model can be `linear` or `small`.
    kernels.h gives the layout of small models, and says which of them are a `chain`.
    """

    def __cinit__(self, list chains):
        cdef const double* startprob
        cdef const double* endprob
        cdef double probability
        cdef ptrdiff_t i, j, size, arcs = 0, farthest = 1
        self.models = len(chains)
        self.first = self.indices(self.models + 1)
        for i in range(self.models):
            self.first[i + 1] = self.first[i] + len(chains[i].startprob)
        self.states = self.first[self.models]
        self.width = padded(self.states)
        self.forward.bands.states = self.backward.bands.states = self.states
        self.log_start = self.floats(self.states)
        self.log_end = self.floats(self.states)
        # Borrowed from the chains, and used only while this object is being built.
        self.matrices = <const double**>self.allocate(self.models, sizeof(void*), False)
        for i in range(self.models):
            size = self.first[i + 1] - self.first[i]
            self.matrices[i] = values_of(chains[i].transmat, size * size)
            startprob = values_of(chains[i].startprob, size)
            endprob = values_of(chains[i].endprob, size)
            for j in range(size):
                self.log_start[self.first[i] + j] = log2(startprob[j])
                self.log_end[self.first[i] + j] = log2(endprob[j])
        if self.models > 1:
            self.lay_bands(&self.forward.bands, True, False, 0)
            return

        self.linear = True
        for i in range(self.states):
            for j in range(self.states):
                probability = self.matrices[0][i * self.states + j]
                self.linear &= probability >= LINEAR_FLOOR
                arcs += probability > 0
                if probability > 0:
                    farthest = max(farthest, j - i if j >= i else PAD)
        cdef ptrdiff_t groups = self.width // PAD
        self.chain = self.states <= PAD and farthest <= 2 and not self.linear
        self.small = self.chain or self.states <= FEW_STATES
        cdef bint diagonal = self.chain if self.small else arcs < self.states * self.states // 2
        cdef ptrdiff_t expected = farthest + 1 if self.chain else self.states if self.small else 0
        self.lay_bands(&self.forward.bands, diagonal, False, expected)
        if not self.linear:
            self.lay_bands(&self.backward.bands, diagonal, True, expected)
            self.worth_trying_linear = not self.chain and (
                self.forward.bands.first[groups] * ROWS_PER_BAND > self.states * groups
            )
        if self.linear or self.worth_trying_linear:
            self.forward.matrix = self.lay_matrix(False)
            self.backward.matrix = self.lay_matrix(True)

    cdef int lay_bands(self, Bands* bands, bint diagonal, bint backward,
                       ptrdiff_t expected) except -1:
        """Keep, for each group of PAD states, only the bands that hold a transition.

        The sweeps of a small model expect a number of adjacent bands, even if some are empty.
        """
        cdef ptrdiff_t i, reach = expected, total = 0, groups = self.width // PAD
        for i in range(self.models):
            reach = max(reach, self.first[i + 1] - self.first[i])
        bands.diagonal = diagonal
        bands.first = self.indices(groups + 1)
        # For each group and each offset from -reach on: 0, or one more than its band's number.
        cdef ptrdiff_t* numbers = self.indices(groups * 2 * reach)
        cdef ptrdiff_t lowest = 1 - expected if diagonal and not backward else 0
        for i in range(expected):
            numbers[reach + lowest + i] = 1
        self.visit_arcs(bands, backward, reach, numbers)
        for i in range(groups * 2 * reach):
            if numbers[i]:
                total += 1
                numbers[i] = total
            bands.first[i // (2 * reach) + 1] = total
        bands.paired = True
        for i in range(groups):
            bands.paired &= bands.first[i + 1] - bands.first[i] == 2
        bands.offsets = self.indices(total)
        for i in range(expected):
            bands.offsets[i] = lowest + i
        bands.weights = self.doubles((total + 1) * PAD)
        for i in range((total + 1) * PAD):
            bands.weights[i] = -INFINITY
        self.visit_arcs(bands, backward, reach, numbers)
        return 0

    cdef void visit_arcs(self, Bands* bands, bint backward, ptrdiff_t reach,
                         ptrdiff_t* numbers) noexcept:
        """Mark the bands that are needed or, once they have been allocated, fill them."""
        cdef ptrdiff_t i, source, target, own, other, size, state, offset
        cdef const double* row
        cdef ptrdiff_t* number
        for i in range(self.models):
            size = self.first[i + 1] - self.first[i]
            for source in range(size):
                row = self.matrices[i] + source * size
                for target in range(size):
                    if row[target] <= 0:
                        continue
                    own, other = (source, target) if backward else (target, source)
                    state = self.first[i] + own
                    offset = other - own if bands.diagonal else other
                    number = numbers + (state // PAD * 2 + 1) * reach + offset
                    if bands.weights == NULL:
                        number[0] = 1
                    else:
                        bands.offsets[number[0] - 1] = offset
                        bands.weights[(number[0] - 1) * PAD + state % PAD] = log2(row[target])

    cdef double* lay_matrix(self, bint backward) except NULL:
        cdef double* matrix = self.doubles((self.states + 1) * self.width, True)
        cdef ptrdiff_t i, j
        cdef double probability
        for i in range(self.states):
            for j in range(self.states):
                probability = self.matrices[0][i * self.states + j]
                if probability > UNDERFLOW:
                    matrix[j * self.width + i if backward else i * self.width + j] = probability
        return matrix
