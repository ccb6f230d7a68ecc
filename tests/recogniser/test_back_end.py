"""The back end's arithmetic, against plain NumPy."""

import numpy as np
import pytest

from speakerid.recogniser.back_end.cohort import behind_leader, hubness, mean_and_spread
from speakerid.recogniser.back_end.nap import Space, fit_space
from speakerid.recogniser.back_end.shortlist import nearest, signs
from speakerid.recogniser.back_end.vectors import (
    Quantised,
    direction_cosines,
    pack_direction,
    quantise,
    unit,
    unpack_direction,
)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def restore(name, arrays):
    return arrays[name] * arrays[f"{name}_scale"]


def test_one_byte_a_value_keeps_cosines():
    vectors = unit(normal(20, 6000))
    products = Quantised("v", quantise("v", vectors)).products(vectors)
    np.testing.assert_allclose(products, vectors @ vectors.T, atol=1e-3)


@pytest.mark.parametrize("size", [6000, 6001])
def test_four_bits_a_value_keep_cosines(size):
    vectors = unit(normal(20, size) + 0.5 * normal(size, seed=1))
    packed = np.array([pack_direction(3 * vector) for vector in vectors])
    found = direction_cosines(packed, vectors[0])
    np.testing.assert_allclose(found, vectors @ vectors[0], atol=0.007)
    unpacked = np.array([unpack_direction(row, size) for row in packed])
    np.testing.assert_allclose(found, unpacked @ vectors[0], atol=1e-4)


@pytest.fixture(scope="module")
def nuisance():
    rows = normal(300, 200) * np.geomspace(3, 0.003, 200).astype(np.float32)
    return rows, fit_space(normal(200, seed=2), 100.0, lambda v: v @ rows.T @ rows, rank=10)


def test_nuisance_directions_are_the_covariances_main_ones(nuisance):
    rows, space = nuisance
    values, axes = np.linalg.eigh((rows.T @ rows).astype(float))
    kept = 1 - (1 + values[:-11:-1] / 100) ** -0.5
    np.testing.assert_allclose(space["suppression"], kept, rtol=0.01)
    assert np.linalg.norm(restore("nuisance", space) @ axes[:, -12:], axis=1).min() > 0.99


def test_a_blend_is_the_weighted_sum_of_projected_unit_vectors(nuisance):
    _, space = nuisance
    vectors, shares = normal(4, 200, seed=3), np.array([0.4, 0.3, 0.2, 0.1], np.float32)
    directions = restore("nuisance", space)
    projection = np.eye(200) - directions.T * space["suppression"] @ directions
    expected = shares @ unit((vectors - space["centre"]) @ projection)
    np.testing.assert_allclose(Space(space).blend(vectors, shares)[0], expected, atol=1e-3)


@pytest.mark.parametrize("size", [64, 1001])
def test_the_shortlist_is_nearest_by_differing_signs(size):
    vectors, probe = normal(500, size), normal(size, seed=1)
    columns = np.array([signs(vector, 16) for vector in vectors]).T
    differing = ((vectors > 0) != (probe > 0)).sum(axis=1)
    assert sorted(differing[nearest(columns, probe, 10)]) == sorted(differing)[:10]


def test_cohort_statistics_are_those_of_each_speakers_peers():
    scores = normal(12).astype(float)
    peers = normal(5, 12, seed=1) > -0.5
    mean, spread = mean_and_spread(scores, peers)
    assert mean == pytest.approx([scores[own].mean() for own in peers])
    assert spread == pytest.approx([scores[own].std(ddof=1) for own in peers], rel=1e-4)


def test_hubness_is_the_lead_of_the_nearest_fifth():
    assert hubness(np.arange(10.0)) == 8.5 - 4.5


def test_nobody_overtakes_a_clear_leader_whose_score_was_lowered_and_nobody_gains():
    scores = np.array([1.0, 3.0, 2.5, 0.0])
    held = behind_leader(scores, np.array([8, 3, 2.5, 0]))
    assert held[0] > held[1] > held[2] > held[3]
    assert held[[0, 3]].tolist() == [1, 0]
    assert (behind_leader(scores, np.array([3.5, 3, 2.6, 0])) == scores).all()
