"""Accuracy and decisions on real voices, with room for other CPUs' rounding."""

from collections import defaultdict

import numpy as np

from speakerid import SpeakerBank
from speakerid.manifest import read_manifest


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
