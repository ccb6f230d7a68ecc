"""The arithmetic of the default recipes, against plain NumPy and SciPy."""

import numpy as np
import pytest
import scipy.stats

from speakerid.errors import SettingsError
from speakerid.recipes import make_recipe
from speakerid.recipes.passphrase.arrays import quantise, restore, unit
from speakerid.recipes.passphrase.cohort import against_the_rest, student_to_normal
from speakerid.recipes.passphrase.encoder import Encoder, fit_encoder
from speakerid.recipes.passphrase.general import ANY_PROBE, repeatability
from speakerid.recipes.passphrase.shortlist import KeyLayout, nearest
from speakerid.recipes.passphrase.space import Draft, View


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def test_one_byte_a_value_keeps_cosines():
    vectors = unit(normal(20, 6000))
    restored = restore("v", quantise("v", vectors))
    np.testing.assert_allclose(restored @ vectors.T, vectors @ vectors.T, atol=1e-3)


def test_nuisance_directions_are_the_covariances_main_ones():
    rows = normal(300, 200) * np.geomspace(3, 0.003, 200).astype(np.float32)
    draft = Draft(View(ANY_PROBE, 64, 0), {"centre": np.zeros(200)}, 100.0, 1.0, 1.0)
    space = draft.finish(lambda vectors: vectors @ rows.T @ rows, rank=10)

    values, axes = np.linalg.eigh((rows.T @ rows).astype(float))
    kept = 1 - (1 + values[:-11:-1] / 100) ** -0.5
    np.testing.assert_allclose(space["suppression"], kept, rtol=0.01)
    assert np.linalg.norm(restore("nuisance", space) @ axes[:, -12:], axis=1).min() > 0.99


def test_a_supervector_does_not_depend_on_its_batch():
    frames = normal(6, 300, 30)
    encode = Encoder(fit_encoder([frames], components=4))
    np.testing.assert_allclose(encode(frames)[2], encode(frames[2:3])[0], atol=1e-4)


@pytest.mark.parametrize("freedom", [6, 15, 100])
def test_student_scores_keep_their_tail_areas(freedom):
    scores = np.linspace(-6, 8, 29)
    exact = scipy.stats.norm.isf(scipy.stats.t.sf(scores, freedom))
    np.testing.assert_allclose(student_to_normal(scores, freedom), exact, atol=0.04)


def test_repeatability_is_the_mean_cosine_of_pairs():
    takes = unit(normal(5, 50) + 1)
    assert repeatability(takes) == pytest.approx((takes @ takes.T)[np.triu_indices(5, 1)].mean())


@pytest.mark.parametrize("size", [64, 1001])
def test_the_shortlist_is_nearest_by_differing_signs(size):
    vectors, probe = normal(500, size), normal(size, seed=1)
    layout = KeyLayout({"other": 70, "space": size})
    keys = np.array([layout.key(2, {"space": vector}) for vector in vectors])
    rows = np.arange(0, 500, 2)
    found = rows[nearest(layout.columns(keys, rows, "space"), probe, 10)]
    differing = ((vectors > 0) != (probe > 0)).sum(axis=1)
    assert sorted(differing[found]) == sorted(differing[rows])[:10]


@pytest.mark.parametrize("settings", [{"components": 0}, {"rank": 1.5}, {"noisy_space": "no"}])
def test_settings_are_checked(settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        make_recipe("passphrase", settings)


def test_each_of_a_cohort_is_scored_against_the_rest():
    cohort = np.random.default_rng(0).normal(3, 2, 12)
    rests = [np.delete(cohort, own) for own in range(12)]
    # A two-sample t test with one value in the first sample.
    expected = [scipy.stats.ttest_ind([cohort[own]], rests[own])[0] for own in range(12)]
    assert against_the_rest(cohort, cohort) == pytest.approx(expected, rel=1e-4)
    assert (np.diff(against_the_rest(np.linspace(-20, 20, 200), cohort)) > 0).all()
