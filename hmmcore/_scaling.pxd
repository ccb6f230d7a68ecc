# Messages as scaled probabilities: keeping them in range, and telling when they are exact.

from libc.math cimport INFINITY, exp2, fabs, ldexp, log2

from hmmcore._simd cimport RESCALE_BITS, SAFE_SHARE

cdef enum:
    # A state that is this far behind will seldom be safe a step later.
    HOPELESS_BITS = 400


cdef inline bint has_shrunk(const double* prior) noexcept nogil:
    """No prior is far below the others, so any one of them shows the size of all."""
    return prior[0] < ldexp(1, -RESCALE_BITS)


cdef inline double rescale(const double* prior, ptrdiff_t states, double* message,
                           double* top) noexcept nogil:
    """Multiply `message` and `top` up if need be. Returns log2 of the factor taken out."""
    cdef ptrdiff_t j
    if not has_shrunk(prior):
        return 0
    for j in range(states):
        message[j] *= ldexp(1, RESCALE_BITS)
    top[0] *= ldexp(1, RESCALE_BITS)
    return -RESCALE_BITS


cdef inline bint stayed_safe(const double* prior, ptrdiff_t states, double* top) noexcept nogil:
    """Check a step's priors against `top`, the largest of the step before, and move that on."""
    cdef ptrdiff_t j
    cdef double least = prior[0], most = prior[0], before = top[0]
    for j in range(1, states):
        least, most = min(prior[j], least), max(prior[j], most)
    top[0] = most
    return least > before * SAFE_SHARE


cdef inline bint is_hopeless(const double* logarithms, ptrdiff_t states) noexcept nogil:
    cdef ptrdiff_t j
    for j in range(states):
        if not fabs(logarithms[j] - logarithms[0]) < HOPELESS_BITS:
            return True
    return False


cdef inline void mark_allowed(const float* logarithms, ptrdiff_t states,
                              double* message) noexcept nogil:
    """Stands in for the message from beyond a sequence's edge, which no sweep reads."""
    cdef ptrdiff_t j
    for j in range(states):
        message[j] = 0 if logarithms[j] > -INFINITY else -INFINITY


cdef inline double exponentiate(double* message, ptrdiff_t states, double* copy) noexcept nogil:
    """Copy a message, and take it out of the log domain. Returns log2 of the factor taken out."""
    cdef ptrdiff_t j
    cdef double top = -INFINITY
    for j in range(states):
        top, copy[j] = max(message[j], top), message[j]
    for j in range(states):
        message[j] = exp2(message[j] - top)
    message[states] = 0  # the sweep of an odd number of states hears from one more
    return top


cdef inline void normalise(const double* message, ptrdiff_t states, double* shares) noexcept nogil:
    """Turn a message in the log domain into probabilities that sum to 1."""
    cdef ptrdiff_t j
    cdef double top = -INFINITY, total = 0
    for j in range(states):
        top = max(message[j], top)
    for j in range(states):
        shares[j] = exp2(message[j] - top) if message[j] > -INFINITY else 0
        total += shares[j]
    for j in range(states):
        shares[j] /= total


cdef inline void take_logarithms(const double* prior, const float* log_emission, ptrdiff_t states,
                                 double* message) noexcept nogil:
    """The message of a linear step, in the log domain and with nothing lost to underflow."""
    cdef ptrdiff_t j
    for j in range(states):
        message[j] = log2(prior[j]) + RESCALE_BITS * has_shrunk(prior) + log_emission[j]
