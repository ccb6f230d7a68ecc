"""Strangers, wrong words, bad takes and slips of the keyboard."""

import sqlite3
import unicodedata
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from speakerid import SpeakerBank, SpeakerIdError
from speakerid.synthetic import OTHER_PHRASE, Voice

ANA = Voice.from_seed(1)
STRANGERS = [Voice.from_seed(seed).say() for seed in range(10, 30)]
CROWD = range(100, 140)


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    with SpeakerBank(tmp_path_factory.mktemp("crowd") / "voices.db") as bank:
        bank.enroll_many(
            {
                str(seed): [Voice.from_seed(seed).say(take=take) for take in (1, 2, 3)]
                for seed in CROWD
            }
        )
    return bank.path


def test_strangers_are_nobody(bank, file):
    answers = bank.identify_each([file(stranger) for stranger in STRANGERS])
    assert all(answer["candidates"] for answer in answers)
    # The default false-accept rate is one in twenty.
    assert sum(answer["speaker"] is not None for answer in answers) <= 1


def test_a_bank_that_has_learnt_from_its_people_tells_them_from_strangers(front, file, crowd):
    bank = front(crowd)
    own = bank.identify_each([file(Voice.from_seed(seed).say()) for seed in CROWD[:20]])
    named = [answer["speaker"] for answer in own]
    assert all(name in (str(seed), None) for seed, name in zip(CROWD, named, strict=False))
    assert named.count(None) <= 4
    answers = bank.identify_each([file(stranger) for stranger in STRANGERS])
    assert sum(answer["speaker"] is not None for answer in answers) <= 2


def test_a_bank_of_one_rejects_others_at_the_same_microphone(new_bank, file):
    new_bank.enroll("Ana", [file(ANA.say(take=take)) for take in (1, 2, 3)])
    assert new_bank.verify("Ana", file(ANA.say()))["accepted"]
    assert sum(new_bank.verify("Ana", file(other))["accepted"] for other in STRANGERS) <= 1


def test_the_right_voice_with_other_words_is_rejected(bank, file):
    probe = file(ANA.say(OTHER_PHRASE))
    assert bank.verify("Ana", probe)["reason"] == "wrong phrase"
    assert bank.identify(probe)["reason"] == "wrong phrase"


CY = Voice.from_seed(3)
BAD_TAKES = {
    "silent": ((np.zeros(16000), 16000), "no speech"),
    "clipped": ((np.clip(8 * CY.say(take=4)[0], -1, 1), 16000), "clipped"),
    "another phrase": (CY.say(OTHER_PHRASE), "unlike the other takes"),
    "another person": (Voice.from_seed(4).say(), "unlike the other takes"),
}


@pytest.mark.parametrize("kind", BAD_TAKES)
def test_a_bad_take_is_named(new_bank, file, kind):
    recording, problem = BAD_TAKES[kind]
    files = [file(CY.say(take=take)) for take in (1, 2, 3)]
    files.insert(1, file(recording, "bad.wav"))
    (flawed,) = [take for take in new_bank.enroll("Cy", files)["takes"] if take["problems"]]
    assert flawed["recording"] == str(files[1])
    assert problem in flawed["problems"]


def test_ten_times_the_audio_does_not_win_more_often(bank, file):
    others = [Voice.from_seed(seed).say(take=take) for seed in (0, 2) for take in range(5, 10)]
    probes = [file(probe) for probe in others + STRANGERS]

    def wins():
        answers = bank.identify_each(probes)
        assert [answer["speaker"] for answer in answers[:10]] == ["민수"] * 5 + ["Bo"] * 5
        named = sum(answer["speaker"] == "Ana" for answer in answers)
        return named, sum(answer["candidates"][0]["name"] == "Ana" for answer in answers)

    _, first_before = wins()
    bank.enroll("Ana", [file(ANA.say(take=take)) for take in range(4, 31)], existing="add")
    named, first = wins()
    assert named <= 1
    assert first <= first_before + 2


def test_a_probe_scores_the_same_alone_and_in_a_batch(bank, file):
    files = [file(probe) for probe in (STRANGERS[0], ANA.say(), STRANGERS[1])]
    assert bank.identify_each(files)[1] == bank.identify(files[1])


def test_composed_and_decomposed_hangul_are_one_speaker(bank, file):
    from_macos, probe = unicodedata.normalize("NFD", "민수"), file(Voice.from_seed(0).say())
    assert bank.verify(from_macos, probe) == bank.verify("민수", probe)
    with pytest.raises(SpeakerIdError, match="already enrolled"):
        bank.enroll(from_macos, [probe])


def test_a_name_is_never_overwritten_silently(bank, file):
    ana, newcomer = file(ANA.say()), [file(CY.say(take=take)) for take in range(3)]
    with pytest.raises(SpeakerIdError, match=r"already enrolled.*add.*replace"):
        bank.enroll("Ana", newcomer)
    assert bank.verify("Ana", ana)["accepted"]
    assert bank.enroll("Ana", [ana], existing="add")["total_takes"] == 4
    assert bank.enroll("Ana", newcomer, existing="replace")["total_takes"] == 3
    assert not bank.verify("Ana", ana)["accepted"]


def test_a_mistyped_bank_is_not_created(new_bank, file):
    with pytest.raises(SpeakerIdError, match="no such bank"):
        new_bank.identify(file(ANA.say()))
    assert not new_bank.path.exists()


def test_a_newer_bank_and_a_foreign_file_are_refused_untouched(bank, front, file):
    with closing(sqlite3.connect(bank.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    for path, cause in [(Path(bank.path), "newer"), (file(b"PK\3\4" * 999), "not a speaker bank")]:
        before = path.read_bytes()
        with pytest.raises(SpeakerIdError, match=cause):
            front(path).enroll("Cy", [file(CY.say())])
        assert path.read_bytes() == before
