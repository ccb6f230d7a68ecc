"""Real voices at one microphone. Unlike synthetic ones, they come with a room's own noise."""

from collections import defaultdict

import numpy as np
import pytest
import soundfile

from speakerid import SpeakerBank
from speakerid.manifest import read_manifest
from tests.audio.encoding import RATE
from tests.everyday.forms import FORMS, at

SPEAKERS = 20


@pytest.fixture(scope="module")
def people(data):
    """A bank, and a further take by each of its speakers."""
    enrolments, probes = defaultdict(list), {}
    for row in read_manifest(data / "crema60" / "manifest.csv"):
        if row.role == "enroll":
            enrolments[row.speaker].append(row.path)
        elif row.role == "test":
            probes.setdefault(row.speaker, row.path)
    with SpeakerBank() as bank:
        bank.enroll_many({name: enrolments[name] for name in sorted(enrolments)[:SPEAKERS]})
        yield bank, {name: soundfile.read(probes[name])[0] for name in bank.speakers}


@pytest.mark.parametrize(
    "form", ["44.1 kHz", "MP3", "m4a", "WebM", "quieter", "offset", "silence around"]
)
def test_the_form_of_a_take_hardly_moves_its_scores(people, form):
    bank, probes = people
    moves = []
    for name, samples in probes.items():
        plain, other = bank.verify(name, (samples, RATE)), bank.verify(name, FORMS[form](samples))
        moves.append([other.score - plain.score, other.phrase_score - plain.phrase_score])
    assert np.abs(moves).mean(axis=0).max() < 0.2


def test_a_telephone_probe_never_gets_a_wrong_name(people):
    bank, probes = people
    for name, samples in probes.items():
        assert bank.identify(at(8000, samples)).speaker in (name, None)
