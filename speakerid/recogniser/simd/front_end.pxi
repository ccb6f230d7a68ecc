def noiseless_roots(
    const float[:, :, ::1] power,
    const Py_ssize_t[::1] spoken,
    Py_ssize_t quietest,
    float least_kept,
    float floor,
    float root,
    Py_ssize_t margin,
):
    """Return roots of (copies, frames, bands) powers less their noise, and each frame's summed logs.

    The roots repeat their first and last frame `margin` times. Powers are relative to their mean
    in the `spoken` frames.
    """
    cdef const Loops *loops = active_loops()
    cdef Py_ssize_t copies = power.shape[0], frames = power.shape[1], bands = power.shape[2]
    cdef Py_ssize_t copy, t, band, row_bytes = bands * sizeof(float)
    require(all_below(spoken, frames) and 0 < quietest <= frames and margin >= 0)
    all_roots = np.empty((copies, frames + 2 * margin, bands), np.float32)
    all_loudness = np.empty((copies, frames), np.float32)
    cdef float[:, :, ::1] roots = all_roots
    cdef float[:, ::1] loudness = all_loudness
    cdef float[::1] sums = np.empty(bands, np.float32)
    cdef float *clean
    cdef float total, gain
    with nogil:
        for copy in range(copies):
            clean = &roots[copy, margin, 0]
            loops.subtract_noise(&power[copy, 0, 0], frames, bands, quietest, least_kept, clean)
            sums[:] = 0
            for t in range(spoken.shape[0]):
                for band in range(bands):
                    sums[band] += clean[spoken[t] * bands + band]
            total = 0
            for band in range(bands):
                total += sums[band]
            gain = spoken.shape[0] * bands / total
            for t in range(frames):
                loudness[copy, t] = loops.take_roots(clean + t * bands, bands, gain, floor, root)
            for t in range(margin):
                memcpy(&roots[copy, t, 0], clean, row_bytes)
                memcpy(clean + (frames + t) * bands, clean + (frames - 1) * bands, row_bytes)
    return all_roots, all_loudness


def with_movement(
    const float[:, :, ::1] statics,
    const Py_ssize_t[::1] spoken,
    const float[:, ::1] filters,
    const Py_ssize_t[::1] widths,
    Py_ssize_t leading,
):
    """Return (copies, spoken frames, features) from statics with a margin of half a filter.

    The features are the `leading` statics, the first filter's output, the other statics, and the
    other filters' outputs. Each filter acts on as many statics as its width.
    """
    cdef const Loops *loops = active_loops()
    cdef Py_ssize_t size = statics.shape[2], taps = filters.shape[1], features = size
    cdef Py_ssize_t copy, t, kind
    require(all_below(spoken, statics.shape[1] - taps + 1) and all_below(widths, size + 1))
    require(filters.shape[0] == widths.shape[0] and 0 <= leading <= size)
    for kind in range(widths.shape[0]):
        features += widths[kind]
    result = np.empty((statics.shape[0], spoken.shape[0], features), np.float32)
    cdef float[:, :, ::1] rows = result
    cdef const float *window
    cdef const float *middle
    cdef float *row
    with nogil:
        for copy in range(rows.shape[0]):
            for t in range(rows.shape[1]):
                window, row = &statics[copy, spoken[t], 0], &rows[copy, t, 0]
                middle = window + taps // 2 * size
                memcpy(row, middle, leading * sizeof(float))
                row += leading
                for kind in range(widths.shape[0]):
                    loops.weigh_rows(&filters[kind, 0], taps, window, size, widths[kind], row)
                    row += widths[kind]
                    if kind == 0:
                        memcpy(row, middle + leading, (size - leading) * sizeof(float))
                        row += size - leading
    return result


def loudness_weights(
    const float[:, ::1] loudness, const Py_ssize_t[::1] spoken, float least, float power
):
    """Return a power of each spoken frame's place between its copy's quietest and loudest."""
    require(all_below(spoken, loudness.shape[1]))
    result = np.empty((loudness.shape[0], spoken.shape[0]), np.float32)
    cdef float[:, ::1] weights = result
    cdef Py_ssize_t copy, t
    cdef float low, high
    for copy in range(weights.shape[0]):
        low, high = INFINITY, -INFINITY
        for t in range(weights.shape[1]):
            low, high = min(low, loudness[copy, spoken[t]]), max(high, loudness[copy, spoken[t]])
        for t in range(weights.shape[1]):
            weights[copy, t] = powf(
                (loudness[copy, spoken[t]] - low) / (high - low + least) + least, power
            )
    return result


def swing_and_change(const float[:, ::1] levels, Py_ssize_t lag):
    """Return the columns' mean standard deviation, and their mean change over `lag` rows."""
    cdef Py_ssize_t frames = levels.shape[0], bands = levels.shape[1], t, band
    require(frames > 0 and lag > 0)
    cdef double[:, ::1] sums = np.zeros((3, bands))
    cdef double swing = 0, change = 0, level
    for t in range(frames):
        for band in range(bands):
            level = levels[t, band]
            sums[0, band] += level
            sums[1, band] += level * level
    for t in range(lag, frames):
        for band in range(bands):
            sums[2, band] += fabsf(levels[t, band] - levels[t - lag, band])
    for band in range(bands):
        swing += sqrt(max(sums[1, band] * frames - sums[0, band] * sums[0, band], 0)) / frames
        change += sums[2, band] / max(frames - lag, 1)
    return swing / bands, change / bands


def best_warps(const float[:, :, :, ::1] gains, float end_cost):
    """Return the greatest sum along a path through each gains[i, :, j, :], which is square.

    The path visits every row, as its column stays or moves on by one or two. Each column that it
    leaves out at either end has a cost.
    """
    cdef Py_ssize_t points = gains.shape[1], i, j, row, column
    require(points == gains.shape[3] and points > 0)
    result = np.empty((gains.shape[0], gains.shape[2]), np.float32)
    cdef float[:, ::1] totals = result
    # Two rows that take turns, each after two columns that no path reaches.
    cdef float[:, ::1] sums = np.full((2, 2 + points), -INFINITY, np.float32)
    cdef float *best = &sums[0, 2]
    cdef float *earlier = &sums[1, 2]
    cdef const float *step
    for i in range(gains.shape[0]):
        for j in range(gains.shape[2]):
            for column in range(points):
                best[column] = gains[i, 0, j, column] - end_cost * column
            for row in range(1, points):
                best, earlier, step = earlier, best, &gains[i, row, j, 0]
                for column in range(points):
                    best[column] = step[column] + max(
                        earlier[column], earlier[column - 1], earlier[column - 2]
                    )
            totals[i, j] = -INFINITY
            for column in range(points):
                totals[i, j] = max(totals[i, j], best[column] - end_cost * (points - 1 - column))
    return result


cdef bint all_below(const Py_ssize_t[::1] places, Py_ssize_t count) noexcept:
    cdef Py_ssize_t at
    for at in range(places.shape[0]):
        if not 0 <= places[at] < count:
            return False
    return True
