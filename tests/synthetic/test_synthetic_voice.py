import numpy as np
import parselmouth
import pytest

from speakerid.audio import load_audio
from speakerid.errors import SettingsError
from speakerid.features.cepstra import mfcc
from speakerid.features.endpoints import find_speech
from speakerid.synthetic import OTHER_PHRASE, PASS_PHRASE, Voice
from speakerid.synthetic.tract import RATE, Articulation, synthesise


def timbre(seed, **when):
    speech = find_speech(load_audio(Voice.from_seed(seed).say(**when)))
    return mfcc(speech.samples).mean(axis=0)


def pitch(samples):
    track = parselmouth.Sound(samples.astype(float), RATE).to_pitch().selected_array["frequency"]
    return np.median(track[track > 0])


def test_the_same_arguments_give_the_same_samples():
    first, second = (Voice.from_seed(3).say(take=2, week=1)[0] for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("phrase", [PASS_PHRASE, OTHER_PHRASE])
def test_every_take_is_clean_speech_with_a_pause_around_it(phrase):
    for seed in range(40):
        samples, rate = Voice.from_seed(seed).say(phrase, take=seed % 5, week=seed % 3)
        speech = find_speech(load_audio((samples, rate)))
        assert speech.problem is None
        assert 0.8 < len(speech.samples) / rate < 1.9
        assert 0.25 < np.abs(samples).max() < 0.7
        assert 1e-4 < samples[:2000].std() < 2e-3


def test_takes_differ_less_than_weeks_and_weeks_less_than_people():
    base = np.array([timbre(seed) for seed in range(30)])

    def distance(others):
        return np.linalg.norm(base - others, axis=1).mean()

    takes = distance([timbre(seed, take=1) for seed in range(30)])
    weeks = distance([timbre(seed, week=8) for seed in range(30)])
    people = distance(np.roll(base, 2, axis=0))
    assert 0 < takes < weeks < people


def test_praat_hears_men_and_women():
    pitches = [pitch(Voice.from_seed(seed).say()[0]) for seed in range(20)]
    assert 95 < np.median(pitches[::2]) < 140
    assert 175 < np.median(pitches[1::2]) < 245


@pytest.mark.parametrize("shortness", [1.0, 1.15])
def test_praat_finds_the_pitch_and_formants_that_were_asked_for(shortness):
    formants, ones = np.array([700, 1300, 2500, 3500, 4500, 5500, 6500, 7500]), np.ones(100)
    vowel = Articulation(
        pitch=110 * ones,
        formants=np.outer(ones, formants),
        bandwidths=np.full((100, 8), 100.0),
        voicing=ones,
        aspiration=0 * ones,
        hiss=0 * ones,
        hiss_centre=4000 * ones,
        shortness=shortness,
        glottal_corner=200.0,
    )
    samples = synthesise(vowel, np.random.default_rng(0))
    heard = parselmouth.Sound(samples.astype(float), RATE).to_formant_burg(
        maximum_formant=5000 * shortness
    )
    assert pitch(samples) == pytest.approx(110, abs=0.5)
    found = [heard.get_value_at_time(number, 0.4) for number in (1, 2, 3)]
    assert found == pytest.approx(formants[:3] * shortness, rel=0.04)


def test_other_words_are_refused():
    with pytest.raises(SettingsError, match="can say"):
        Voice.from_seed(0).say("hello")
