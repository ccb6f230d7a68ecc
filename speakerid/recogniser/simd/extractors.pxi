def weighted_shares(const double[:, ::1] posteriors, const float[:, ::1] weights):
    """Return posteriors times their frames' weights, as (copies, frames, sounds), and the counts."""
    cdef Py_ssize_t frames = weights.shape[1], sounds = posteriors.shape[1], copy, t, sound
    require(posteriors.shape[0] == weights.shape[0] * frames)
    all_shares = np.empty((weights.shape[0], frames, sounds), np.float32)
    all_counts = np.zeros((weights.shape[0], sounds), np.float32)
    cdef float[:, :, ::1] shares = all_shares
    cdef float[:, ::1] counts = all_counts
    cdef float weight, share
    with nogil:
        for copy in range(weights.shape[0]):
            for t in range(frames):
                weight = weights[copy, t]
                for sound in range(sounds):
                    share = <float>posteriors[copy * frames + t, sound] * weight
                    shares[copy, t, sound] = share
                    counts[copy, sound] += share
    return all_shares, all_counts


def sums_to_shifts(
    float[:, :, ::1] sums,
    const float[:, ::1] counts,
    const float[:, ::1] averages,
    float relevance,
    float offset_gain,
    float offset_limit,
    float size_power,
    float least_size,
):
    """Turn (copies, sounds, features) sums into supervectors, in place, and return the offsets.

    `ShiftTuning` describes the settings. Last, each value is raised to the power 3/4, which keeps
    one odd feature from deciding a match.
    """
    cdef const Loops *loops = active_loops()
    cdef Py_ssize_t sounds = sums.shape[1], size = sums.shape[2], copy, sound
    require(counts.shape[0] == sums.shape[0] and counts.shape[1] == sounds)
    require(averages.shape[0] == sounds and averages.shape[1] == size)
    result = np.empty(sums.shape[0], np.float32)
    cdef float[::1] offsets = result
    cdef float[::1] total = np.empty(size, np.float32)
    cdef float[::1] ones = np.ones(sounds, np.float32)
    cdef float frames, kept, count, square, shrink
    cdef float *row
    with nogil:
        for copy in range(sums.shape[0]):
            frames = 0
            for sound in range(sounds):
                loops.mix_in(&sums[copy, sound, 0], 1, &averages[sound, 0], -counts[copy, sound], size)
                frames += counts[copy, sound]
            loops.weigh_rows(&ones[0], sounds, &sums[copy, 0, 0], size, size, &total[0])
            offsets[copy] = loops.mix_in(&total[0], 1 / frames, &total[0], 0, size) / size
            kept = offset_gain / (1 + powf(offsets[copy] / offset_limit, 4))
            for sound in range(sounds):
                row, count = &sums[copy, sound, 0], counts[copy, sound]
                shrink = 1 / (count + relevance)
                square = loops.mix_in(row, shrink, &total[0], shrink * count * (kept - 1), size)
                loops.compress(row, size, powf(sqrtf(square / size) + least_size, -size_power))
    return result
