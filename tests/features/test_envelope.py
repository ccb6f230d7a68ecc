import numpy as np
import pytest
import scipy.signal

from speakerid.audio import load_audio
from speakerid.errors import AudioError
from speakerid.features.augmentation import Conditions, with_copies
from speakerid.features.endpoints import RATE, find_speech
from speakerid.features.envelope import CENTRES, NARROW, WIDE, Envelope, envelope_arrays
from speakerid.features.register import typical_pitch
from speakerid.synthetic import Voice
from tests.features.test_endpoints import hiss, in_room, vowel

NO_NOISE = Conditions(noise_chance=0)


def envelope(samples, rate=RATE):
    return Envelope.from_arrays(envelope_arrays(find_speech(load_audio((samples, rate)))))


def decibels(power):
    return 10 * np.log10(power)


def test_the_envelope_of_filtered_noise_is_the_filter():
    poles = [1, -2 * 0.8 * np.cos(2 * np.pi * 1500 / RATE), 0.8**2]
    found = envelope(in_room(0.5, scipy.signal.lfilter([1], poles, hiss(2, 0.05)), 0.5))
    _, response = scipy.signal.freqz([1], poles, CENTRES, fs=RATE)
    errors = decibels(found.power[found.active].mean(axis=0) / np.abs(response) ** 2)
    assert np.ptp(errors[3:]) < 2


def test_long_pauses_are_not_kept():
    found = envelope(in_room(0.3, vowel(), 3.0, vowel(), 0.3))
    assert len(found.power) < 140


def test_the_bands_follow_the_bandwidth():
    samples = in_room(0.3, vowel(), 0.3)
    assert envelope(samples).bands == WIDE
    assert envelope(samples[::2], 8000).bands == NARROW
    with pytest.raises(AudioError, match="4,000 Hz carries too little"):
        envelope(samples[::4], 4000)


@pytest.mark.parametrize("frames", [7, 30, 1000])
def test_pieces_hold_every_active_frame_once(frames):
    whole = envelope(*Voice.from_seed(0).say())
    pieces = whole.pieces(frames)
    assert max(piece.active.sum() for piece in pieces) <= frames
    joined = np.concatenate([piece.power[piece.active] for piece in pieces])
    np.testing.assert_array_equal(joined, whole.power[whole.active])


@pytest.mark.parametrize("pitch", [85, 120, 170, 230, 330])
@pytest.mark.parametrize("lowest", [20, 300], ids=["whole", "no fundamental"])
def test_typical_pitch(pitch, lowest):
    high_pass = scipy.signal.butter(4, lowest, "high", fs=RATE, output="sos")
    samples = scipy.signal.sosfilt(high_pass, in_room(0.1, vowel(pitch=pitch), 0.1))
    assert typical_pitch(samples.astype(np.float32)) == pytest.approx(pitch, rel=0.03)


def test_copies_depend_on_the_take_alone():
    take, noise = envelope(*Voice.from_seed(0).say()), Conditions(noise_chance=0.5, snr_db=(5, 30))
    copies = with_copies(take, 5, noise)
    np.testing.assert_array_equal(copies, with_copies(take, 5, noise))
    np.testing.assert_array_equal(copies[:, 0], take.power)
    assert (copies > 0).all()


def test_a_room_sounds_only_after_the_sound():
    power = np.full((60, WIDE), 1e-9, np.float32)
    power[20] = 1
    copies = with_copies(Envelope(power, np.ones(60, bool), 50, 100), 20, NO_NOISE).mean(axis=2)
    assert copies[:20].max() < 1e-6
    echoing = copies[21] > 1e-4
    assert 5 < echoing.sum() < 20
    assert (copies[40, echoing] < copies[21, echoing] / 10).all()


def test_noise_comes_at_the_stated_level():
    power = np.full((400, WIDE), 1e-9, np.float32)
    power[200:] = 1
    take = Envelope(power, np.ones(400, bool), 50, 100)
    totals = with_copies(take, 8, Conditions(noise_chance=1, snr_db=(20, 20)))[:, 1:] @ np.gradient(
        CENTRES
    )
    np.testing.assert_allclose(decibels(totals.mean(0) / totals[:200].mean(0)), 20, atol=0.5)
