def byte_products(const float[:, ::1] vectors, const int8_t[:, ::1] rows):
    """Return `vectors @ rows.T`."""
    cdef const Loops *loops = active_loops()
    require(vectors.shape[1] == rows.shape[1])
    result = np.empty((vectors.shape[0], rows.shape[0]), np.float32)
    cdef float[:, ::1] products = result
    with nogil:
        loops.byte_products(
            &rows[0, 0], rows.shape[0], rows.shape[1], &vectors[0, 0], vectors.shape[0], &products[0, 0]
        )
    return result


def add_byte_rows(float[::1] vector, const float[::1] weights, const int8_t[:, ::1] rows):
    """Do `vector += weights @ rows`."""
    cdef const Loops *loops = active_loops()
    require(weights.shape[0] == rows.shape[0] and vector.shape[0] == rows.shape[1])
    with nogil:
        loops.add_byte_rows(&weights[0], &rows[0, 0], rows.shape[0], rows.shape[1], &vector[0])


def nibble_cosines(const uint8_t[:, ::1] packed, const float[::1] vector):
    """Return a vector's product with each direction that `pack_direction` made."""
    cdef const Loops *loops = active_loops()
    require(packed.shape[1] == (vector.shape[0] + 1) // 2)
    result = np.empty(packed.shape[0], np.float32)
    cdef float[::1] cosines = result
    cdef Py_ssize_t row
    with nogil:
        for row in range(packed.shape[0]):
            cosines[row] = loops.nibble_cosine(&packed[row, 0], &vector[0], vector.shape[0])
    return result


def differing_bits(const uint64_t[:, ::1] columns, const uint64_t[::1] own):
    """Return the number of bits in which each column differs from `own`."""
    cdef const Loops *loops = active_loops()
    require(columns.shape[0] == own.shape[0])
    result = np.zeros(columns.shape[1], np.uint32)
    cdef uint32_t[::1] distances = result
    cdef Py_ssize_t word
    with nogil:
        for word in range(own.shape[0]):
            loops.add_differing_bits(&columns[word, 0], columns.shape[1], own[word], &distances[0])
    return result


def marked_moments(const double[::1] values, const uint8_t[:, ::1] marks):
    """Return the mean and the sample variance of the values that each row marks; 0 if too few."""
    require(marks.shape[1] == values.shape[0])
    result = np.empty((2, marks.shape[0]))
    cdef double[:, ::1] moments = result
    cdef Py_ssize_t row, at, count
    cdef double total, squares
    for row in range(marks.shape[0]):
        count, total, squares = 0, 0, 0
        for at in range(values.shape[0]):
            if marks[row, at]:
                count += 1
                total += values[at]
                squares += values[at] * values[at]
        moments[0, row] = total / max(count, 1)
        moments[1, row] = max(squares - total * moments[0, row], 0) / max(count - 1, 1)
    return result
