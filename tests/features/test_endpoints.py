"""Speech is placed at known times, so the right endpoints are known too."""

import numpy as np
import pytest
import soxr

from speakerid.audio import load_audio
from speakerid.features.endpoints import RATE, find_speech


def vowel(seconds=0.5, pitch=140):
    time = np.arange(int(seconds * RATE)) / RATE
    harmonics = np.arange(1, 7500 // pitch)[:, None]
    return 0.1 * (np.sin(2 * np.pi * pitch * harmonics * time + harmonics**2) / harmonics).sum(0)


def hiss(seconds, level=1e-3, seed=0):
    return level * np.random.default_rng(seed).standard_normal(int(seconds * RATE))


def in_room(*parts):
    clean = np.concatenate([np.zeros(int(p * RATE)) if np.isscalar(p) else p for p in parts])
    return clean + hiss(len(clean) / RATE + 1, seed=1)[: len(clean)]


def found(samples, rate=RATE):
    return find_speech(load_audio((samples, rate)))


def seconds(speech):
    return pytest.approx((speech.start / RATE, speech.stop / RATE), abs=0.06)


def test_a_word_is_found_with_its_level():
    speech = found(in_room(0.7, vowel(), 0.4))
    assert speech.problem is None
    assert seconds(speech) == (0.7, 1.2)
    # Both powers are taken above 150 Hz, which leaves out most of the first harmonic.
    assert speech.snr == pytest.approx(10 * np.log10(0.005 * 0.9 / 1e-6), abs=3)


def test_a_pause_between_words_is_inside_the_span_but_not_active():
    speech = found(in_room(0.3, vowel(), 0.5, vowel(), 0.3))
    assert seconds(speech) == (0.3, 1.8)
    assert not speech.active[90:120].any()


def test_a_weak_consonant_after_a_closure_is_kept():
    assert seconds(found(in_room(0.3, vowel(), 0.1, hiss(0.1, 6e-3), 0.5))) == (0.3, 1.0)


CLICK = np.r_[np.zeros(8000), 0.9, -0.9, np.zeros(8000)]


@pytest.mark.parametrize(
    "padding",
    [hiss(5), hiss(5, 1e-4), np.zeros(5 * RATE), hiss(len(CLICK) / RATE + 1)[: len(CLICK)] + CLICK],
    ids=["room noise", "quieter hiss", "digital silence", "a click"],
)
def test_what_surrounds_the_word_is_left_out(padding):
    before = len(padding) / RATE + 0.5
    speech = found(np.concatenate([padding, in_room(0.5, vowel(), 0.5), padding]))
    assert seconds(speech) == (before, before + 0.5)


@pytest.mark.parametrize("gain", [1e-3, 5])
def test_the_level_makes_no_difference(gain):
    samples = in_room(0.3, vowel(), 0.3)
    np.testing.assert_array_equal(found(gain * samples).active, found(samples).active)


@pytest.mark.parametrize(
    ("samples", "problem"),
    [
        (np.zeros(RATE), "no speech"),
        (hiss(2), "no speech"),
        (hiss(2) + 0.1 * np.sin(2 * np.pi * 50 * np.arange(2 * RATE) / RATE), "no speech"),
        (in_room(CLICK), "no speech"),
        (vowel(0.025), "too short"),
        (in_room(0.5, vowel(0.08), 0.5), "too short"),
    ],
    ids=["silence", "noise", "hum", "click", "25 ms", "80 ms in a room"],
)
def test_nothing_to_score(samples, problem):
    assert found(samples).problem == problem


def test_telephone_audio_is_known_whatever_rate_it_states():
    wide = in_room(0.3, vowel(), 0.3)
    narrow = soxr.resample(wide, RATE, 8000)
    assert found(wide).bandwidth == 8000
    assert found(narrow, 8000).bandwidth == 4000
    assert found(soxr.resample(narrow, 8000, 48000), 48000).bandwidth == 4000


def chime(notes=(660, 880), seconds=0.15, overtone=0.3, decay=10):
    time = np.arange(int(seconds * RATE)) / RATE
    turns = 2 * np.pi * np.outer(notes, time)
    return (0.5 * np.exp(-decay * time) * (np.sin(turns) + overtone * np.sin(2 * turns))).ravel()


CHIMES = {
    "rising": chime(),
    "low": chime((392, 294), 0.3),
    "beeps": chime((1000, 2000), 0.1, overtone=0, decay=0),
    "dying away": chime((784, 523), 0.6, decay=12),
}


@pytest.mark.parametrize("sound", CHIMES.values(), ids=CHIMES)
@pytest.mark.parametrize("gap", [0.03, 0.4])
def test_a_chime_is_no_part_of_the_speech(sound, gap):
    start = 0.2 + len(sound) / RATE + gap
    speech = found(in_room(0.2, sound, gap, vowel() / 10, 0.3))
    assert seconds(speech) == (start, start + 0.5)


@pytest.mark.parametrize("sound", CHIMES.values(), ids=CHIMES)
def test_a_chime_alone_is_no_speech(sound):
    for samples in (in_room(0.3, sound, 0.5), np.pad(sound, 4000), sound):
        assert found(samples).problem == "no speech"


def test_the_words_near_a_place_are_found_whole_and_alone():
    audio = load_audio((in_room(0.3, 9 * vowel(), 0.1, vowel(), 0.1, 9 * vowel(), 0.3), RATE))
    assert seconds(find_speech(audio, near=slice(97, 132))) == (0.9, 1.4)


def test_a_place_within_running_speech_is_cut_out():
    audio = load_audio((in_room(0.3, vowel(2), 0.3), RATE))
    assert seconds(find_speech(audio, near=slice(100, 150))) == (1.0, 1.5)


def test_a_chime_does_not_make_a_call_wideband_or_a_wide_recording_narrow():
    wide = in_room(0.3, vowel(), 0.3)
    call = soxr.resample(soxr.resample(wide, RATE, 8000), 8000, RATE)
    tune = chime(notes=(1800, 2400))
    assert found(np.r_[tune, call]).bandwidth == 4000
    assert found(np.r_[tune, wide]).bandwidth == 8000
