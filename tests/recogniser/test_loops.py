"""The compiled loops against plain NumPy, on each instruction set and at ragged sizes."""

import itertools

import numpy as np
import pytest
import scipy.fft

import hmmcore
from speakerid.features.cepstra import deltas
from speakerid.recogniser.back_end.vectors import pack_direction, unpack_direction
from speakerid.recogniser.front_end.frames import FrameTuning, voice_frames
from speakerid.recogniser.simd import _loops


@pytest.fixture(autouse=True, params=hmmcore.instruction_sets())
def instruction_set(request):
    chosen = hmmcore.instruction_set()
    hmmcore.use_instruction_set(request.param)
    yield
    hmmcore.use_instruction_set(chosen)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def plain_frames(power, active, tuning, n_cepstra):
    noise = np.sort(power, axis=0)[: max(len(power) // 10, 1)].mean(axis=0)
    power = np.maximum(power - noise, tuning.least_kept * power)
    relative = power / power[active].mean() + 2e-5
    statics = scipy.fft.dct((relative**tuning.root - 1) / tuning.root, norm="ortho")[:, :n_cepstra]
    padded = np.pad(statics, [(6, 6), (0, 0)], "edge")
    slopes = deltas(padded, width=3)
    bends, trends = deltas(slopes, width=2), deltas(padded, width=6)
    parts = [padded[:, :14], slopes[:, :20], padded[:, 14:], bends[:, :15], trends[:, :12]]
    features = np.hstack(parts)[6:-6][active]
    sounds = features[:, :23].copy()
    sounds[:, :14] -= tuning.cms * sounds[:, :14].mean(axis=0)
    loudness = np.log(relative[active]).sum(axis=1)
    place = (loudness - loudness.min()) / (np.ptp(loudness) + 0.02)
    return features, sounds, (place + 0.02) ** tuning.loudness_power


@pytest.mark.parametrize(
    ("frames", "bands", "n_cepstra"), [(1, 64, 48), (9, 44, 34), (83, 64, 48), (401, 44, 34)]
)
def test_voice_frames(frames, bands, n_cepstra):
    # Stored levels are coarse, so many are equal.
    power = np.exp(np.round(3 * normal(frames, 3, bands), 1))
    active = np.arange(frames) % 7 < 5
    tuning = FrameTuning(least_kept=0.15, root=0.035, cms=0.25, loudness_power=0.4)
    found = voice_frames(power, active, tuning)
    for copy in range(3):
        expected = plain_frames(power[:, copy].astype(float), active, tuning, n_cepstra)
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours[copy], theirs, atol=1e-3)


@pytest.mark.parametrize(("sounds", "size"), [(1, 3), (7, 81), (96, 95)])
def test_supervectors(sounds, size):
    posteriors = np.random.default_rng(0).dirichlet(np.ones(sounds), 2 * 30)
    weights, features = np.abs(normal(2, 30)), normal(2, 30, size, seed=1)
    averages = 0.3 * normal(sounds, size, seed=2)
    shares, counts = _loops.weighted_shares(posteriors, weights)
    vectors = shares.mT @ features
    offsets = _loops.sums_to_shifts(vectors, counts, averages, 2.5, 1.5, 0.12, 0.7, 0.1)

    for copy, own in enumerate(posteriors.reshape(2, 30, sounds) * weights[..., None]):
        count = own.sum(axis=0)[:, None]
        deviations = own.T @ features[copy] - count * averages
        offset = deviations.sum(axis=0) / count.sum()
        kept = 1.5 / (1 + (np.mean(offset**2) / 0.12) ** 4)
        shifts = (deviations + count * (kept - 1) * offset) / (count + 2.5)
        shifts *= (np.sqrt(np.mean(shifts**2, axis=1, keepdims=True)) + 0.1) ** -0.7
        assert offsets[copy] == pytest.approx(np.mean(offset**2), rel=1e-4)
        np.testing.assert_allclose(vectors[copy], np.sign(shifts) * abs(shifts) ** 0.75, atol=1e-4)


def test_swing_and_change():
    levels = normal(50, 44) - 5
    expected = levels.std(axis=0).mean(), np.abs(levels[3:] - levels[:-3]).mean()
    assert _loops.swing_and_change(levels, 3) == pytest.approx(expected, rel=1e-5)


def test_the_best_warp_is_the_best_of_all_paths():
    gains = normal(2, 5, 3, 5)
    paths = [p for p in itertools.product(range(5), repeat=5) if set(np.diff(p)) <= {0, 1, 2}]
    sums = [gains[:, range(5), :, p].sum(axis=0) - 0.3 * (p[0] + 4 - p[-1]) for p in paths]
    np.testing.assert_allclose(_loops.best_warps(gains, 0.3), np.max(sums, axis=0), atol=1e-5)


@pytest.mark.parametrize(
    ("count", "size", "vector_count"),
    [(0, 20, 1), (1, 3, 2), (7, 81, 5), (10, 1001, 7), (8, 64, 1)],
)
def test_products_with_bytes(count, size, vector_count):
    rows = np.random.default_rng(0).integers(-128, 128, (count, size), np.int8)
    vectors, weights = normal(vector_count, size), normal(count, seed=1)
    products = _loops.byte_products(vectors, rows)
    np.testing.assert_allclose(products, vectors.astype(float) @ rows.T, atol=0.01)
    # To the last bit, a product does not depend on the other rows.
    assert np.array_equal(_loops.byte_products(vectors, rows[1:]), products[:, 1:])
    vector = vectors[0].copy()
    _loops.add_byte_rows(vector, weights, rows)
    np.testing.assert_allclose(vector, vectors[0] + weights.astype(float) @ rows, atol=1e-3)


@pytest.mark.parametrize("size", [1, 2, 31, 32, 63, 64, 1001])
def test_cosines_with_four_bits(size):
    packed, vector = (
        np.array([pack_direction(row) for row in normal(3, size)]),
        normal(size, seed=1),
    )
    expected = [unpack_direction(row, size) @ vector for row in packed]
    np.testing.assert_allclose(_loops.nibble_cosines(packed, vector), expected, atol=1e-5)


def test_differing_bits():
    words = np.random.default_rng(0).integers(2**64, size=(5, 38), dtype=np.uint64)
    expected = np.bitwise_count(words ^ words[:, :1]).sum(axis=0)
    assert np.array_equal(_loops.differing_bits(words, words[:, 0].copy()), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda: _loops.byte_products(normal(1, 9), np.zeros((2, 8), np.int8)),
        lambda: _loops.add_byte_rows(normal(8), normal(3), np.zeros((2, 8), np.int8)),
        lambda: _loops.nibble_cosines(np.zeros((1, 3), np.uint8), normal(8)),
        lambda: _loops.marked_moments(np.zeros(3), np.zeros((1, 4), bool)),
        lambda: _loops.loudness_weights(normal(1, 4), np.array([4], np.intp), 0.02, 1),
    ],
)
def test_sizes_that_disagree_are_refused(call):
    with pytest.raises(ValueError, match="sizes do not agree"):
        call()


def test_following_paths():
    paths = np.array([[-1, 0, 0, 2, 3], [-1] * 5], np.intp)
    ratios, cosines = normal(5, 6), normal(5, 6, seed=1)
    along, along_cosines, by_state = _loops.follow_paths(
        paths, np.array([4, 2], np.intp), ratios, cosines, -2
    )
    taken = [1, 2, 3, 4], [0, 0, 2, 3]
    np.testing.assert_allclose(along, [[-2, *ratios[taken]], [-2] * 5])
    np.testing.assert_allclose(along_cosines, [[0, *cosines[taken]], [0] * 5])
    expected = [ratios[1:3, 0].mean(), ratios[3, 1], ratios[3, 2], ratios[4, 3], -2, -2]
    np.testing.assert_allclose(by_state, expected, atol=1e-6)


def test_the_mean_and_the_least_window_of_each_run():
    values = normal(33).astype(float)
    means, least = _loops.mean_and_least(values, np.array([30, 3], np.intp), 5)
    assert means == pytest.approx([values[:30].mean(), values[30:].mean()])
    windows = np.convolve(values[:30], np.full(5, 0.2), "valid")
    assert least == pytest.approx([windows.min(), values[30:].mean()])
