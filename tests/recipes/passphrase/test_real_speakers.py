"""Accuracy and decisions on real voices, with room for other CPUs' rounding."""

from collections import defaultdict

import numpy as np
import pytest
import scipy.signal

from speakerid import SpeakerBank
from speakerid.audio import load_audio
from speakerid.experiments.devices import Surroundings
from speakerid.experiments.protocol import Protocol
from speakerid.experiments.scenarios.draws import scenario_draws
from speakerid.experiments.scenarios.outcomes import measure, try_draw
from speakerid.experiments.scenarios.sites import Site
from speakerid.experiments.spec import System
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


@pytest.mark.parametrize(
    ("manifest", "beside", "least_accepted"),
    [("crema60", "commands200", 0.4), ("commands200", "crema60", 0.8)],
)
def test_the_promise_holds_in_every_scenario(data, manifest, beside, least_accepted):
    site, other = (
        Site.of(Protocol.from_rows(read_manifest(data / name), enroll_sessions=1, enroll_takes=1))
        for name in (manifest, beside)
    )
    unheard = Surroundings.below(data).half(for_training=False)
    outcomes = defaultdict(list)
    for drawn in scenario_draws(site, beside=other, surroundings=unheard, draws=4):
        if not drawn.grows_from:
            outcomes[drawn.scenario.split(" of ")[0]] += try_draw(System(), drawn)
    assert len(outcomes) == 5
    rates = {name: measure(own) for name, own in outcomes.items()}
    for name, found in rates.items():
        assert found.impostors_accepted.value <= 0.02, name
        assert found.strangers_named.value <= 0.08, name
    assert rates["Household"].true_speakers_accepted.value >= least_accepted


def test_outsiders_in_another_room_are_guarded_against_whoever_stands_there(data):
    takes = list(enrolments(read_manifest(data / "crema60/manifest.csv")).values())
    room = np.random.default_rng(1).standard_normal(4800) * np.exp(-np.arange(4800) / 700)
    room = np.r_[1, 0.5 * room / np.linalg.norm(room)]
    microphone = scipy.signal.butter(2, [300, 5000], "band", fs=16000)

    def there(path):
        heard = scipy.signal.fftconvolve(load_audio(path).samples, room)
        return scipy.signal.lfilter(*microphone, heard) / 2, 16000

    bank = SpeakerBank()
    bank.enroll_many({f"here {at}": own for at, own in enumerate(takes[:30])})
    bank.enroll_many({f"there {at}": map(there, own) for at, own in enumerate(takes[30:34])})
    probes = [there(own[0]) for own in takes[34:]]
    passed = [bool(bank.verify(f"there {at}", probe)) for at in range(4) for probe in probes]
    assert np.mean(passed) <= 0.02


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
    for name, takes in enrolments(rows).items():
        bank = SpeakerBank(recipe="free-speech")
        bank.enroll_many({"one": takes[:2], "again": takes[2:]})
        tests = [row.path for row in rows if (row.speaker, row.role) == (name, "test")]
        accepted += [bool(bank.verify("one", path)) for path in tests]
    assert np.mean(accepted) >= 0.2
