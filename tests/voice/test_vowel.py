import io

import numpy as np
import pytest
import soundfile
import soxr

from speakerid.errors import AudioError, SettingsError
from speakerid.manifest import read_manifest
from speakerid.voice import measure, read_sheet, read_vowels
from speakerid.voice.profile import profile
from speakerid.voice.vowel import read_vowel
from tests.voice.vowels import RATE, vowel

TIME = np.arange(RATE) / RATE
NOISE = np.random.default_rng(0).standard_normal(RATE)
VOWEL = vowel(jitter=0.004, shimmer=0.02, hnr=28, seconds=1)
NOT_VOWELS = {
    "silence": (0 * TIME, "no steady voicing"),
    "one sample": (np.array([0.1]), "too short"),
    "noise": (0.1 * NOISE, "no steady voicing"),
    "click": (0.5 * (TIME == 0.5), "no steady voicing"),
    "tone": (0.3 * np.sin(2 * np.pi * 440 * TIME), "no steady voicing"),
    "hum": (0.1 * np.sin(2 * np.pi * 100 * TIME) + 0.01 * NOISE, "no steady voicing"),
    "25 ms": (VOWEL[:400], "too short"),
    "200 ms": (VOWEL[:3200], "too short"),
    "clipped": (np.clip(10 * VOWEL, -1, 1), "clipped"),
}


@pytest.mark.parametrize("name", NOT_VOWELS)
@pytest.mark.filterwarnings("error")
def test_what_is_no_vowel_gets_a_reason_and_a_finite_score(model, name):
    samples, reason = NOT_VOWELS[name]
    verdict = model.classify((samples, RATE))
    assert (verdict.label, verdict.probability, verdict.reason) == (None, None, reason)
    assert np.isfinite(model.decision_function([(samples, RATE)])).all()


@pytest.mark.filterwarnings("error")
def test_any_scrap_of_sound_has_a_whole_profile():
    rng, size = np.random.default_rng(0), len(profile(read_vowel((VOWEL, RATE)), 7000))
    sources = [samples for samples, _ in NOT_VOWELS.values()] + [VOWEL, vowel(pitch=590)]
    for _ in range(150):
        picks = rng.integers(len(sources), size=rng.integers(1, 5))
        pieces = [sources[i][: int(2 ** rng.uniform(0, 13))] * rng.random() ** 3 for i in picks]
        found = read_vowel((np.concatenate(pieces), int(rng.choice([4000, 8000, RATE, 44100]))))
        values = profile(found, found.band)
        assert len(values) == size
        assert not np.isinf(values).any()
        assert np.isfinite(measure(found).cpps_db)


def encoded(samples, rate, kind):
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(samples, RATE, rate), rate, format=kind)
    return file.getvalue()


SAME_VOWELS = {
    "quieter": (VOWEL / 10, RATE),
    "inverted": (-VOWEL, RATE),
    "offset": (VOWEL + 0.2, RATE),
    "in silence": (np.pad(VOWEL, RATE), RATE),
    "in quiet noise": (np.r_[NOISE / 1000, VOWEL, NOISE / 1000], RATE),
    "in loud noise": (np.r_[NOISE / 50, VOWEL, NOISE / 50], RATE),
    "after a click": (np.r_[0.9 * (TIME == 0.5), VOWEL], RATE),
    "44.1 kHz": encoded(VOWEL, 44100, "FLAC"),
}


@pytest.mark.parametrize("name", SAME_VOWELS)
def test_the_way_it_was_recorded_does_not_move_the_answer(model, name):
    plain, changed = model.decision_function([(VOWEL, RATE), SAME_VOWELS[name]])
    assert changed == pytest.approx(plain, abs=0.2)
    assert measure(SAME_VOWELS[name]).seconds == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("rate", [8000, RATE])
@pytest.mark.parametrize(
    ("sent", "band"), [(RATE, 7000), (11025, 3200), (8000, 3200), (5000, None)]
)
def test_the_band_follows_the_sound_whatever_rate_the_file_states(model, rate, sent, band):
    samples = soxr.resample(soxr.resample(VOWEL, RATE, sent), sent, rate)
    verdict = model.classify((samples, rate))
    assert verdict.band_hz == (band and min(band, 3200 if rate == 8000 else 7000))
    assert (verdict.label, verdict.reason) == (
        ("normal", None) if band else (None, "too little bandwidth")
    )


def test_a_long_vowel_is_cut_to_its_middle():
    assert read_vowel((np.tile(VOWEL, 30), RATE)).seconds == 10


def test_speech_is_not_a_vowel_and_kay_files_are_read(data):
    kay, wav = (measure(data / f"formats/svd_148-phrase.{kind}") for kind in ("nsp", "wav"))
    assert kay.problem == "no steady voicing"
    assert kay.pitch_hz == pytest.approx(wav.pitch_hz, rel=1e-3)


def test_few_clinic_vowels_are_refused(data):
    paths = read_sheet(data / "svd/manifest.csv").paths
    refused = sum(read_vowel(path).problem is not None for path in paths)
    print(f"svd: {refused} of {len(paths)} refused")
    assert refused <= 10


@pytest.mark.parametrize(("protocol", "most"), [("commands200", 0.01), ("crema60", 0.05)])
def test_few_words_pass_for_vowels(data, protocol, most):
    rows = read_manifest(data / protocol / "manifest.csv")[1::2]
    passed = sum(read_vowel(row.path).problem is None for row in rows)
    print(f"{protocol}: {passed} of {len(rows)} taken for vowels")
    assert passed < most * len(rows)


def test_every_unreadable_file_is_listed(tmp_path):
    (tmp_path / "notes.wav").write_text("notes")
    with pytest.raises(AudioError, match=r"(?s)notes\.wav.*absent\.wav"):
        read_vowels([tmp_path / "notes.wav", (VOWEL, RATE), tmp_path / "absent.wav"])


@pytest.mark.parametrize("one", ["a.wav", b"RIFF", (VOWEL, RATE), io.BytesIO()], ids=type)
def test_one_recording_is_not_a_list(one):
    with pytest.raises(SettingsError, match="list of recordings"):
        read_vowels(one)
