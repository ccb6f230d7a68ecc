"""One take of Ana's, as people really have it."""

import io
import os

import numpy as np
import pytest

from speakerid import SpeakerBank
from speakerid.synthetic import Voice
from tests.audio.encoding import RATE, SPEECH, with_libsndfile
from tests.everyday.forms import FORMS, at, click, hum, room

# Nowhere near the threshold, where any change of form could tip a decision.
STRANGER = Voice.from_seed(11).say()[0]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gets_the_same_decision_even_when_named_wav(bank, file, form):
    answers = bank.identify_each([file(FORMS[form](samples)) for samples in (SPEECH, STRANGER)])
    assert [answer["speaker"] for answer in answers] == ["Ana", None]


def test_recordings_need_not_be_files(three_speakers):
    mp3 = FORMS["MP3"](SPEECH)
    with SpeakerBank(three_speakers) as bank:
        assert bank.identify(io.BytesIO(mp3)) == bank.identify(mp3)
        assert bank.identify(mp3).speaker == "Ana"
        whole = (SPEECH * 32768).astype(np.int16)
        assert bank.identify((whole, RATE)) == bank.identify((whole / 32768, RATE))


def test_sample_type_level_and_offset_hardly_move_the_score(bank, file):
    plain = bank.verify("Ana", file((SPEECH, RATE)))
    for samples in (SPEECH, SPEECH / 10, SPEECH + 0.2):
        check = bank.verify("Ana", file(with_libsndfile(samples, subtype="FLOAT")))
        assert check["accepted"]
        assert check["score"] == pytest.approx(plain["score"], abs=0.1)


@pytest.mark.parametrize(
    "samples",
    [np.zeros(RATE), room(2), room(2, level=0.1), hum(), click(), SPEECH[8000:8400]],
    ids=["silence", "room", "loud room", "hum", "click", "25 ms"],
)
def test_what_is_not_speech_gets_no_name(bank, file, samples):
    found = bank.identify(file((samples, RATE)))
    assert (found["speaker"], found["candidates"]) == (None, [])
    assert found["reason"] in ("no speech", "too short")


def assert_right_or_refused_for_bandwidth(bank, ana, stranger):
    found = bank.identify(ana)
    assert found["speaker"] == "Ana" or found["reason"] == "different bandwidth"
    assert bank.identify(stranger)["speaker"] is None


def test_a_telephone_probe_against_wide_enrolments(bank, file):
    assert_right_or_refused_for_bandwidth(bank, file(at(8000)), file(at(8000, STRANGER)))


def test_a_wide_probe_against_telephone_enrolments(new_bank, file):
    for name, seed in [("Ana", 1), ("Bo", 2)]:
        takes = [Voice.from_seed(seed).say(take=take)[0] for take in (1, 2, 3)]
        new_bank.enroll(name, [file(at(8000, samples)) for samples in takes])
    assert_right_or_refused_for_bandwidth(new_bank, file((SPEECH, RATE)), file((STRANGER, RATE)))


@pytest.mark.skipif(os.name != "posix", reason="Windows allows no colon in a name")
@pytest.mark.parametrize(
    "name", ["열려라 참깨.m4a", "12:30.m4a", "http://localhost/a.m4a", "pipe:0"]
)
def test_any_name_is_a_local_file(bank, file, tmp_path, monkeypatch, name):
    file(FORMS["m4a"](SPEECH), name)
    monkeypatch.chdir(tmp_path)
    assert bank.identify(name)["speaker"] == "Ana"


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile ana.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nana.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(bank, file, tmp_path, monkeypatch, playlist):
    file((SPEECH, RATE), "ana.wav")
    monkeypatch.chdir(tmp_path)
    assert "list.m3u8" in bank.identify(file(playlist.encode(), "list.m3u8"))["error"]


def test_bad_files_are_named_and_the_batch_goes_on(bank, file, tmp_path):
    wav = with_libsndfile()
    causes = {
        file(wav[: len(wav) // 2]): "truncated",
        file(b"Remember to record this.\n"): "not audio",
        file(b""): "empty",
        tmp_path: "folder",
    }
    *errors, last = bank.identify_each([*causes, file(wav)])
    assert last["speaker"] == "Ana"
    *unused, used = bank.enroll("Cy", [*causes, file((STRANGER, RATE))])["takes"]
    assert used["used"]
    for (path, cause), answer, take in zip(causes.items(), errors, unused, strict=True):
        assert answer["error"] == f"{path}: {take['detail']}"
        assert cause in take["detail"]
        assert (take["recording"], take["used"]) == (str(path), False)
