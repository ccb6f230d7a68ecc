"""Accuracy and decisions on real voices, with room for other CPUs' rounding."""

from collections import defaultdict

import numpy as np
import scipy.signal

from speakerid import SpeakerBank
from speakerid.audio import load_audio
from speakerid.manifest import read_manifest
from speakerid.recipes.passphrase import population


def enrolments(rows):
    takes = defaultdict(list)
    for row in rows:
        if row.role == "enroll":
            takes[row.speaker].append(row.path)
    return takes


def test_two_hundred_speakers_of_one_word(data):
    rows = read_manifest(data / "commands200/manifest.csv")
    bank = SpeakerBank()
    bank.enroll_many(enrolments(rows))
    named = defaultdict(list)
    for row in rows:
        if row.role != "enroll":
            speaker = bank.identify(row.path).speaker
            named[row.role].append(
                bool(speaker) if row.role == "stranger" else speaker == row.speaker
            )
    assert np.mean(named["test"]) >= 0.85
    assert np.mean(named["stranger"]) <= 0.05
    assert np.mean(named["wrong_phrase"]) <= 0.05


def test_calm_strangers_at_a_shared_microphone_are_not_named(data):
    takes = list(enrolments(read_manifest(data / "crema60/manifest.csv")).values())[:25]
    named = []
    for own in takes:
        bank = SpeakerBank()
        bank.enroll("owner", [own[1], own[3], own[4]])
        named += [bool(bank.identify(other[2])) for other in takes if other is not own]
    assert np.mean(named) <= 0.05


def test_a_bank_of_one_at_a_shared_microphone(data):
    rows = read_manifest(data / "crema60/manifest.csv")
    probes = [row for row in rows if row.role == "test"]
    accepted = defaultdict(list)
    for turn, (name, takes) in enumerate(list(enrolments(rows).items())[::3]):
        bank = SpeakerBank()
        bank.enroll(name, takes)
        for row in [row for row in probes if row.speaker == name] + probes[turn::20]:
            accepted[row.speaker == name].append(bool(bank.verify(name, row.path)))
    assert np.mean(accepted[True]) >= 0.3
    assert np.mean(accepted[False]) <= 0.02


def test_outsiders_in_another_room_are_guarded_against_whoever_stands_there(data, monkeypatch):
    takes = list(enrolments(read_manifest(data / "crema60/manifest.csv")).values())
    room = np.random.default_rng(1).standard_normal(4800) * np.exp(-np.arange(4800) / 700)
    room = np.r_[1, 0.5 * room / np.linalg.norm(room)]
    microphone = scipy.signal.butter(2, [300, 5000], "band", fs=16000)

    def there(path):
        heard = scipy.signal.fftconvolve(load_audio(path).samples, room)
        return scipy.signal.lfilter(*microphone, heard) / 2, 16000

    def impostors_accepted():
        bank = SpeakerBank()
        bank.enroll_many({f"here {at}": own for at, own in enumerate(takes[:30])})
        bank.enroll_many({f"there {at}": map(there, own) for at, own in enumerate(takes[30:34])})
        probes = [there(own[0]) for own in takes[34:]]
        return sum(bool(bank.verify(f"there {at}", probe)) for at in range(4) for probe in probes)

    guarded = impostors_accepted()
    monkeypatch.setattr(population, "outsider_bias", lambda deviations: 0.0)
    assert guarded < impostors_accepted() / 2


def test_free_speech_enrolled_with_one_sentence_is_not_opened_by_that_sentence(data):
    takes = list(enrolments(read_manifest(data / "crema60/manifest.csv")).values())
    bank = SpeakerBank(recipe="free-speech")
    bank.enroll_many(enrolments(read_manifest(data / "libri31/manifest.csv")))
    bank.enroll_many({str(at): own for at, own in enumerate(takes[:3])})
    passed = [bool(bank.verify(str(at), own[0])) for at in range(3) for own in takes[3:40]]
    assert np.mean(passed) <= 0.02


def test_one_person_under_two_names_is_not_locked_out(data):
    rows = read_manifest(data / "libri31/manifest.csv")
    accepted = []
    for name, takes in list(enrolments(rows).items())[:8]:
        bank = SpeakerBank(recipe="free-speech")
        bank.enroll_many({"one": takes[:2], "again": takes[2:]})
        tests = [row.path for row in rows if (row.speaker, row.role) == (name, "test")]
        accepted += [bool(bank.verify("one", path)) for path in tests]
    assert np.mean(accepted) >= 0.2
