"""Frames, quality measures and supervectors."""

import numpy as np
import pytest

from speakerid.audio import load_audio
from speakerid.experiments.degrade import degrade
from speakerid.features.augmentation import Conditions, with_copies
from speakerid.features.cepstra import cepstra, deltas
from speakerid.features.endpoints import find_speech
from speakerid.features.envelope import Envelope, envelope_arrays
from speakerid.model_files import section
from speakerid.recipes.passphrase.background import shipped_background
from speakerid.recogniser.extractors.supervector import Extractor
from speakerid.recogniser.front_end.frames import FrameTuning, voice_frames
from speakerid.recogniser.front_end.quality import measure_quality
from speakerid.synthetic import Voice


def envelope(recording):
    return Envelope.from_arrays(envelope_arrays(find_speech(load_audio(recording))))


def test_plain_frames_are_cepstra_and_their_regression_slopes():
    take = envelope(Voice.from_seed(0).say())
    everywhere = np.ones(len(take.power), bool)
    plain = FrameTuning(least_kept=1, root=1e-6, cms=0, loudness_power=0)
    frames = voice_frames(take.power[:, None], everywhere, plain)
    statics = cepstra(np.log(take.power / take.power.mean() + 2e-5), 48, first=0)
    slopes = deltas(statics[:, :20], width=3)
    bends, trends = deltas(slopes[:, :15], width=2), deltas(statics[:, :12], width=6)
    expected = np.hstack([statics[:, :14], slopes, statics[:, 14:], bends, trends])
    np.testing.assert_allclose(frames.features[0, 2:-2], expected[2:-2], atol=2e-3)
    assert (frames.weights == 1).all()


def test_a_supervector_does_not_depend_on_its_batch():
    take = envelope(Voice.from_seed(0).say())
    extract = Extractor(section("wide.voice", shipped_background()))
    copies = with_copies(take, 4, Conditions())
    alone = extract(copies[:, 2:3], take.active).vectors[0]
    np.testing.assert_allclose(extract(copies, take.active).vectors[2], alone, atol=2e-3)


def test_a_room_and_noise_lower_contrast_and_modulation():
    samples, rate = Voice.from_seed(0).say()
    clean = measure_quality([envelope((samples, rate))])
    worse = measure_quality([envelope((degrade(samples, rate, np.random.default_rng(0)), rate))])
    assert worse.contrast < clean.contrast - 0.2
    assert worse.modulation < clean.modulation - 0.1
    assert worse.register == pytest.approx(clean.register, abs=1)
