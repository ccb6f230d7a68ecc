from itertools import pairwise, product

import numpy as np
import pytest
import soundfile

from speakerid.voice import measure, read_sheet
from speakerid.voice.acoustics._walks import best_path
from speakerid.voice.acoustics.cycles import perturbation
from speakerid.voice.acoustics.envelopes import amplitude_movement, find_envelopes
from speakerid.voice.acoustics.harmonics import compare_cycles, lowest_harmonics
from speakerid.voice.acoustics.noise import excitation_agreement
from speakerid.voice.vowel import read_vowel
from tests.voice.praat import praat_measures
from tests.voice.vowels import RATE, vowel


def gaps(samples):
    """Differences from Praat: in dB for levels, and otherwise as a share."""
    ours = vars(measure((samples, RATE)))
    return {
        name: abs(ours[name] - theirs) / (1 if name.endswith("db") else theirs)
        for name, theirs in praat_measures(samples).items()
    }


@pytest.mark.parametrize("pitch", [66, 75, 83, 120, 210, 380, 560])
@pytest.mark.parametrize(("jitter", "shimmer", "hnr"), [(0.003, 0.02, 30), (0.01, 0.05, 18)])
def test_synthetic_vowels_agree_with_praat(pitch, jitter, shimmer, hnr):
    found = gaps(vowel(pitch, pitch=pitch, jitter=jitter, shimmer=shimmer, hnr=hnr, seconds=1))
    assert found.pop("pitch_hz") < 0.001
    assert found.pop("hnr_db") < 0.35
    assert found.pop("cpps_db") < 0.1
    assert max(found.values()) < 0.06


@pytest.mark.parametrize("pitch", [61, 62, 63])
def test_the_hnr_is_right_just_above_the_lowest_pitch(pitch):
    """Praat is no oracle here: it gives 29.2 and 31.7 dB for the first two."""
    found = measure((vowel(pitch, pitch=pitch, hnr=30, seconds=1), RATE))
    assert found.hnr_db == pytest.approx(30, abs=0.25)


def test_clinic_vowels_agree_with_praat(data):
    found = [gaps(soundfile.read(f)[0]) for f in read_sheet(data / "svd/manifest.csv").paths[::20]]
    limits = {"pitch_hz": (0.0005, 0.002), "hnr_db": (0.03, 0.1), "cpps_db": (0.03, 0.1)}
    for name in found[0]:
        typical, most = np.nanpercentile([each[name] for each in found], [50, 90])
        print(f"{name}: median {typical:.4f}, 90th percentile {most:.4f}, of {len(found)}")
        assert np.less([typical, most], limits.get(name, (0.02, 0.12))).all(), name


@pytest.mark.parametrize("pitch", [590, 610, 700, 850, 1400])
@pytest.mark.parametrize(("jitter", "hnr"), [(0, 40), (0.003, 25), (0.01, 15)])
def test_a_high_voice_is_not_taken_for_a_lower_octave(pitch, jitter, hnr):
    found = measure((vowel(1, pitch=pitch, jitter=jitter, hnr=hnr), RATE))
    assert found.pitch_hz == pytest.approx(pitch, rel=0.01)


def test_the_ringing_formant_of_a_rough_low_voice_is_not_its_pitch(data):
    found = measure(data / "svd/audio/2101-a_n.flac")
    assert (round(found.pitch_hz), found.problem) == (92, None)


def test_the_best_path_is_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    for frames in (1, 2, 5, 5, 5):
        merits, octaves = rng.random((frames, 3)), rng.random((frames, 2))

        def worth(path, merits=merits, octaves=octaves):
            total = merits[np.arange(len(path)), path].sum()
            for frame, (old, new) in enumerate(pairwise(path)):
                jump = abs(octaves[frame, old - 1] - octaves[frame + 1, new - 1])
                total -= 0.7 * jump if old and new else 0.2 * (old != new)
            return total

        best = max(product(range(3), repeat=frames), key=worth)
        assert tuple(best_path(merits, octaves, 0.7, 0.2)) == best


def test_what_the_harmonics_share_is_the_tremor_and_not_the_noise():
    time = np.arange(RATE) / RATE
    tremor = 0.1 * np.sin(2 * np.pi * 5 * time)
    noisy = read_vowel((vowel(hnr=12, seconds=1) * np.exp(tremor), RATE))
    movement = amplitude_movement(find_envelopes(noisy.samples, noisy.track, top=7000))
    assert movement.shared.std() == pytest.approx(tremor.std(), rel=0.2)


def test_measures_recover_what_was_synthesised():
    # The mean absolute difference of two normal draws is 2 / √π standard deviations.
    expected = 100 * 2 / np.sqrt(np.pi)
    jittery = measure((vowel(pitch=100, jitter=0.01, seconds=4), RATE))
    assert jittery.pitch_hz == pytest.approx(100, rel=0.003)
    assert jittery.jitter_percent == pytest.approx(0.01 * expected, rel=0.15)
    uneven = measure((vowel(pitch=100, shimmer=0.05, seconds=4), RATE))
    assert uneven.shimmer_percent == pytest.approx(0.05 * expected, rel=0.15)
    assert measure((vowel(hnr=15), RATE)).hnr_db == pytest.approx(15, abs=1.5)


def test_perturbation_skips_breaks():
    periods = np.array([100, 102, 100, np.nan, 100, 200, 202])
    mean = np.nanmean(periods)
    assert perturbation(periods, span=2, factor=1.3) == pytest.approx(2 / mean)
    assert perturbation(periods, span=3, factor=1.3) == pytest.approx(4 / 3 / mean)
    assert np.isnan(perturbation(periods, span=5, factor=1.3))


def test_noise_has_no_pitch_measures():
    found = measure((np.random.default_rng(0).normal(0, 0.1, RATE), RATE))
    assert found.problem == "no steady voicing"
    assert np.isnan([found.pitch_hz, found.jitter_percent, found.hnr_db]).all()
    assert found.cpps_db < 6


def test_harmonics_have_their_amplitudes():
    time = np.arange(4000) / RATE
    amplitudes = np.array([1, 0.5, 0.8, 0.1, 0.2])
    samples = amplitudes @ np.cos(2 * np.pi * 137 * np.outer([1, 2, 3, 4, 5], time))
    found = lowest_harmonics(samples, np.array([2000]), np.array([137.0]))
    np.testing.assert_allclose(2 * np.abs(found[0]), amplitudes, atol=0.005)


def test_band_measures_find_the_band_with_the_noise():
    clean = vowel(hnr=70)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.01, len(clean)))
    hiss = np.fft.irfft(spectrum * (np.fft.rfftfreq(len(clean), 1 / RATE) > 2000))
    before, after = (read_vowel((samples, RATE)) for samples in (clean, clean + hiss))
    ratios = [
        compare_cycles(v.samples, v.cycles, top=7000).to_next.mean(0) for v in (before, after)
    ]
    assert (ratios[0] - ratios[1])[4:6].min() > 15
    assert ratios[1][:3].min() > 30
    agreements = [excitation_agreement(v.samples, top=7000).mean(0) for v in (before, after)]
    assert agreements[0][5] > 0.7 > 0.5 > agreements[1][5]
