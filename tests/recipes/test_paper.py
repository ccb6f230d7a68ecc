import functools
import itertools

import numpy as np
import pytest
import scipy.stats
import soxr

from speakerid import SpeakerBank
from speakerid.audio import load_audio
from speakerid.errors import SettingsError
from speakerid.features.endpoints import find_speech
from speakerid.manifest import read_manifest
from speakerid.recipes.paper import PaperRecipe
from speakerid.recipes.paper.scoring import CALIBRATOR, fit_measures, speaker_fit
from speakerid.synthetic import OTHER_PHRASE, Voice

SYSTEMS = {
    "fixed 5": PaperRecipe(n_mix=5, prune_threshold=0, pca=0),
    "pruned": PaperRecipe(pca=0),
    "PCA-16": PaperRecipe(pca=16),
    "PCA-25": PaperRecipe(),
    "own PCA-16": PaperRecipe(pca=16, pca_per_speaker=True),
    "own PCA-25": PaperRecipe(pca_per_speaker=True),
}


@functools.cache
def say(voice, take=9):
    return Voice.from_seed(voice).say(take=take)


def telephone(recording):
    return soxr.resample(*recording, 8000), 8000


def bank_of(voices, recipe="paper"):
    bank = SpeakerBank(recipe=recipe)
    bank.enroll_many({str(voice): [say(voice, take) for take in range(4)] for voice in voices})
    return bank


def frames_of(recording, recipe=SYSTEMS["PCA-25"]):
    return recipe.features(find_speech(load_audio(recording)))["frames"]


def test_features_are_the_papers_25_and_ignore_the_level():
    samples, rate = say(0)
    frames = frames_of((samples, rate))
    speech = find_speech(load_audio((samples, rate)))
    assert frames.shape == (len(speech.samples) // 128 - 1, 25)
    np.testing.assert_allclose(frames[:, :12].mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(frames_of((samples / 1024, rate)), frames, atol=1e-3)


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_system_ranks_the_speaker_first_and_refuses_strangers(system):
    bank = bank_of(range(5), SYSTEMS[system])
    assert [bank.identify(say(voice)).candidates[0].name for voice in range(5)] == list("01234")
    assert not any(bank.identify(say(voice)) for voice in range(10, 16))


def test_pruning_leaves_no_light_component_and_the_baseline_keeps_five():
    pruned = bank_of([0]).voiceprint("0").detail["weights"]
    fixed = bank_of([0], SYSTEMS["fixed 5"]).voiceprint("0").detail["weights"]
    assert pruned.shape == (6, 8)
    assert (pruned == 0).any()
    assert pruned[pruned > 0].min() > 0.11
    assert np.count_nonzero(fixed, axis=1).tolist() == [5] * 6


def test_discarded_directions_are_accounted_for():
    """One Gaussian in a speaker's own axes is the same density wherever the axes are cut."""
    takes = [PaperRecipe().features(find_speech(load_audio(say(0, take)))) for take in range(4)]
    fits = []
    for size in (3, 16, 25):
        recipe = PaperRecipe(n_states=1, n_mix=1, variance_floor=1, pca=size, pca_per_speaker=True)
        detail = recipe.model({}, {}).voiceprint(takes).detail
        fits.append(speaker_fit(detail, frames_of(say(1)), None))
    np.testing.assert_allclose(fits, fits[-1], atol=1e-3)


def test_a_bank_of_one_accepts_its_speaker_and_rejects_others():
    for voice in range(4):
        bank = bank_of([voice])
        assert sum(bool(bank.verify(str(voice), say(voice, take))) for take in range(5, 10)) >= 3
        assert not any(bank.verify(str(voice), say(other)) for other in range(10, 20))


@pytest.mark.parametrize("size", [20, 200])
def test_scores_keep_the_order_and_impostors_keep_within_a_normal_tail(size):
    rng = np.random.default_rng(size)
    fits = rng.normal(rng.normal(0, 5, (3000, 1)), rng.uniform(0.5, 4, (3000, 1)), (3000, size))
    scores = np.array([CALIBRATOR(fit_measures(row, usual_fit=0)) for row in fits])
    np.testing.assert_array_equal(scores.argsort(), fits.argsort())
    assert 0.004 < np.mean(scores > scipy.stats.norm.isf(0.01)) < 0.011
    assert np.mean(scores.max(axis=1) > scipy.stats.norm.isf(0.05 / size)) < 0.055


def test_bands_are_never_compared():
    bank = bank_of([0, 1])
    assert bank.identify(telephone(say(0))).reason == "different bandwidth"

    bank.enroll("by telephone", [telephone(say(2, take)) for take in range(4)])
    upsampled = soxr.resample(*telephone(say(0)), 16000), 16000
    for narrow in (telephone(say(0)), upsampled):
        assert [found.name for found in bank.identify(narrow).candidates] == ["by telephone"]
        assert bank.verify("0", narrow).reason == "different bandwidth"
    assert bank.verify("by telephone", say(2)).reason == "different bandwidth"
    assert bank.identify(telephone(say(2))).speaker == "by telephone"


@pytest.mark.parametrize("odd", [Voice.from_seed(0).say(OTHER_PHRASE), say(1), telephone(say(0))])
def test_an_odd_take_is_named(odd):
    takes = SpeakerBank(recipe="paper").enroll("0", [say(0, 0), odd, say(0, 1), say(0, 2)]).takes
    assert ["unlike the other takes" in take.problems for take in takes] == [0, 1, 0, 0]


def test_a_word_with_fewer_frames_than_states_is_still_scored():
    bank = bank_of([0, 1], PaperRecipe(n_states=64, n_mix=1, hop=1024))
    assert np.isfinite([found.score for found in bank.identify(say(0)).candidates]).all()


@pytest.mark.parametrize(
    "setting",
    [
        {"n_states": 0},
        {"n_mix": 2.5},
        {"n_mix": True},
        {"pca": 26},
        {"variance_floor": float("nan")},
        {"prune_threshold": "0.1"},
        {"cms": 1},
        {"n_cepstra": 24},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(SettingsError, match=f"{next(iter(setting))} must be"):
        PaperRecipe(**setting)


@pytest.mark.parametrize("system", ["fixed 5", "PCA-25"])
def test_accuracy_and_false_accepts_on_real_speakers(data, system):
    rows = read_manifest(data / "commands200/manifest.csv")
    enrolment = sorted((row.speaker, row.path) for row in rows if row.role == "enroll")
    bank = SpeakerBank(recipe=SYSTEMS[system])
    bank.enroll_many(
        {
            name: [path for _, path in takes]
            for name, takes in itertools.groupby(enrolment, lambda take: take[0])
        }
    )
    errors = [
        [found.name for found in bank.identify(row.path, top=1).candidates] != [row.speaker]
        for row in rows
        if row.role == "test"
    ]
    named = [bool(bank.identify(row.path)) for row in rows if row.role == "stranger"]
    assert np.mean(errors) < 0.22
    assert np.mean(named) < 0.05
