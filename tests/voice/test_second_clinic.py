"""A model away from home: other bands, other equipment, other people."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from scipy.special import logit

from speakerid.errors import ModelError, SettingsError
from speakerid.voice import VoiceClassifier, read_surroundings, read_vowels
from speakerid.voice.channels import through_channel
from speakerid.voice.prevalence import local_shares
from speakerid.voice.surroundings import SIMULATED
from tests.voice.vowels import KINDS, RATE, clinic, vowel


def by_telephone(recordings):
    return read_vowels([(soxr.resample(samples, RATE, 8000), 8000) for samples, _ in recordings])


@pytest.fixture(scope="module")
def noisy_clinic():
    """Its hiss makes a normal voice as noisy as a breathy one was in training."""
    rng = np.random.default_rng(0)
    recordings, labels = clinic(["normal", "breathy"], 14, seed=300)
    vowels = read_vowels([(x + rng.normal(0, 0.025, len(x)), RATE) for x, _ in recordings])
    return [(vowels[half::2], labels[half::2]) for half in (0, 1)]


@pytest.mark.parametrize("system", ["default", "gmm-lda", "svm"])
def test_one_model_serves_both_bands_in_one_batch(system, taught, unheard):
    model = VoiceClassifier(system).fit(*taught)
    recordings, labels = clinic(["normal", "breathy"], 3, seed=100)
    mixed = [*by_telephone(recordings[:3]), unheard[0][0], *by_telephone(recordings[3:])]
    verdicts = [model.classify(each) for each in mixed]
    assert [each.band_hz for each in verdicts] == [3200] * 3 + [7000] + [3200] * 3
    if system == "default":  # The others hear this breathiness only in the hiss above 4 kHz.
        assert [each.label for each in verdicts] == ["normal", *labels]
    # The band's model must hear a real 8 kHz file as it heard its low-passed training vowels.
    cut = [replace(each, bandwidth=4000) for each in read_vowels(recordings)]
    np.testing.assert_allclose(
        model.predict_proba(cut), model.predict_proba(mixed[:3] + mixed[4:]), atol=0.02
    )
    alone = [list(each.probabilities.values()) for each in verdicts]
    np.testing.assert_allclose(model.predict_proba(mixed), alone, rtol=1e-5)


@pytest.mark.parametrize("system", ["default", "svm"])
def test_confidence_falls_with_distance_and_the_answer_says_why(system, taught):
    model, breathy = VoiceClassifier(system).fit(*taught), vowel(7, **KINDS["breathy"])
    wobble = np.sin(2 * np.pi * 25 * np.arange(len(breathy)) / RATE)
    verdicts = [model.classify((breathy * (1 + depth * wobble), RATE)) for depth in (0, 0.5, 0.9)]
    certainties = [max(each.probabilities.values()) for each in verdicts]
    assert certainties == sorted(certainties, reverse=True)
    assert certainties[-1] < 0.7 < 0.85 < certainties[0]
    assert verdicts[0].doubt is None
    assert verdicts[-1].doubt in ("unusual shimmer", "unusual steadiness", "unusual noise")


def test_recalibration_mends_a_shifted_threshold_and_is_saved(model, noisy_clinic, tmp_path):
    local, (vowels, labels) = noisy_clinic
    assert model.score(vowels, labels) < 0.7
    copy.copy(model).recalibrate(*local).save(tmp_path / "model")
    adapted = VoiceClassifier.load(tmp_path / "model")
    assert adapted.score(vowels, labels) > 0.85
    assert sum(adapted.classify(each).doubt is not None for each in vowels) <= 4
    once = adapted.decision_function(vowels)
    np.testing.assert_allclose(adapted.recalibrate(*local).decision_function(vowels), once, 1e-5)


def test_telephone_recordings_recalibrate_only_their_own_band(model, unheard):
    recordings, labels = clinic(["normal", "breathy"], 5, seed=400)
    adapted = copy.copy(model).recalibrate(by_telephone(recordings), labels)
    assert adapted.bands_[7000] is model.bands_[7000]
    assert adapted.bands_[3200].thresholds is not None


def test_a_recalibration_that_is_refused_changes_nothing(model, unheard):
    vowels, labels = unheard
    before = model.predict_proba(vowels)
    with pytest.raises(ModelError, match="at least 5 people"):
        model.recalibrate(vowels[2:], labels[2:])
    with pytest.raises(ModelError, match="reach 3200 Hz"):
        model.recalibrate([(vowel(seed)[::4], 4000) for seed in range(12)], labels)
    np.testing.assert_array_equal(model.predict_proba(vowels), before)


def test_a_prevalence_moves_the_odds_by_bayes_rule_and_no_label(model, unheard, tmp_path):
    vowels = unheard[0]
    copy.copy(model).set_params(prevalence=0.05).save(tmp_path / "model")
    rare = VoiceClassifier.load(tmp_path / "model")
    moved = logit(rare.predict_proba(vowels)[:, 0]) - logit(model.predict_proba(vowels)[:, 0])
    np.testing.assert_allclose(moved, logit(0.05), rtol=1e-4)
    np.testing.assert_array_equal(rare.predict(vowels), model.predict(vowels))


@pytest.mark.parametrize(
    ("prevalence", "expected"),
    [
        (0.1, [0.06, 0.9, 0.04]),
        ({"polyp": 0.04}, [0.36, 0.6, 0.04]),
        ({"cyst": 0.33, "normal": 0.33, "polyp": 0.33}, [1 / 3] * 3),
    ],
)
def test_labels_with_no_share_of_their_own_keep_their_proportions(prevalence, expected):
    shares = local_shares(prevalence, ["cyst", "normal", "polyp"], np.array([0.3, 0.5, 0.2]))
    np.testing.assert_allclose(shares, expected)


@pytest.mark.parametrize(
    ("prevalence", "message"),
    [(0.1, "by label"), ({0: 0.5, 1: 0.2}, "add up to 0.7"), ({0: 1}, "below 1"), (np.nan, "nan")],
)
def test_an_unclear_prevalence_is_refused(prevalence, message):
    with pytest.raises(SettingsError, match=message):
        local_shares(prevalence, [0, 1], np.array([0.5, 0.5]))


@pytest.mark.parametrize("top", [3200, 7000])
@pytest.mark.filterwarnings("error")
def test_a_channel_changes_the_sound_and_keeps_the_pitch(top):
    rng, original = np.random.default_rng(0), read_vowels([(vowel(seconds=0.3), RATE)])[0]
    for _ in range(30):
        heard = through_channel(original.samples, rng, SIMULATED, top=top)
        assert abs(np.corrcoef(heard, original.samples)[0, 1]) < 0.9999
        assert original.with_samples(heard, top).track.median == pytest.approx(150, rel=0.01)


def test_measured_sounds_reach_the_model(taught, tmp_path):
    vowels, labels = (each[10:14] for each in taught)
    soundfile.write(tmp_path / "room.wav", np.r_[np.zeros(99), 0.5, np.zeros(99), 0.4], RATE)
    measured = read_surroundings(responses=tmp_path, noises=tmp_path)
    first, second, again = (
        VoiceClassifier().fit(vowels, labels, surroundings=each).decision_function(vowels)
        for each in (SIMULATED, measured, SIMULATED)
    )
    assert not np.allclose(first, second)
    np.testing.assert_array_equal(first, again)
