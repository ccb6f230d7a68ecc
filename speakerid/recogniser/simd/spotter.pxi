def follow_paths(
    const Py_ssize_t[:, ::1] paths,
    const Py_ssize_t[::1] sizes,
    const float[:, ::1] ratios,
    const float[:, ::1] cosines,
    double outside,
):
    """Return each path's ratio and cosine in each frame, and each state's mean ratio.

    `paths` is what `KeywordSearch.align` made of (frames, states) `ratios`, for chains of these
    sizes. A frame or a state that is not on its path has the ratio `outside`. A state that a path
    skipped is judged by the frame that skipped it.
    """
    cdef Py_ssize_t frames = ratios.shape[0], states = ratios.shape[1]
    require(paths.shape[0] == sizes.shape[0] and paths.shape[1] == frames == cosines.shape[0])
    require(cosines.shape[1] == states and fill_exactly(sizes, states))
    along_both, by_state = np.empty((2, sizes.shape[0], frames)), np.empty(states)
    cdef double[:, :, ::1] along = along_both
    cdef double[::1] means = by_state
    cdef Py_ssize_t chain, t, state, previous, count = 0, first = 0
    means[:] = outside
    for chain in range(sizes.shape[0]):
        previous = first - 1
        for t in range(frames):
            along[0, chain, t], along[1, chain, t] = outside, 0
            if not 0 <= paths[chain, t] < sizes[chain]:
                continue
            state = first + paths[chain, t]
            along[0, chain, t], along[1, chain, t] = ratios[t, state], cosines[t, state]
            if state == previous + 2:
                means[state - 1] = ratios[t, state - 1]
            count = count + 1 if state == previous else 1
            means[state] += (ratios[t, state] - means[state]) / count
            previous = state
        first += sizes[chain]
    return along_both[0], along_both[1], by_state


def mean_and_least(const double[::1] values, const Py_ssize_t[::1] sizes, Py_ssize_t window):
    """Cut values into runs of these sizes. Return each one's mean, and its least over a window."""
    require(fill_exactly(sizes, values.shape[0]) and window > 0)
    result = np.empty((2, sizes.shape[0]))
    cdef double[:, ::1] found = result
    cdef Py_ssize_t run, at, width, first = 0
    cdef double total, recent, least
    for run in range(sizes.shape[0]):
        total, recent, least, width = 0, 0, INFINITY, min(window, sizes[run])
        for at in range(sizes[run]):
            total += values[first + at]
            recent += values[first + at] - (values[first + at - width] if at >= width else 0)
            if at + 1 >= width:
                least = min(least, recent)
        found[0, run], found[1, run] = total / sizes[run], least / width
        first += sizes[run]
    return result[0], result[1]


cdef bint fill_exactly(const Py_ssize_t[::1] sizes, Py_ssize_t total) noexcept:
    cdef Py_ssize_t at
    for at in range(sizes.shape[0]):
        if not 0 < sizes[at] <= total:
            return False
        total -= sizes[at]
    return total == 0
