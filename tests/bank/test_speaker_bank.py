import io
import unicodedata
from statistics import NormalDist

import numpy as np
import pytest
import soundfile

from speakerid import (
    AudioError,
    BankError,
    EnrolmentError,
    SettingsError,
    SpeakerBank,
    SpeakerExistsError,
    UnknownSpeakerError,
)
from speakerid.bank import feedback
from speakerid.synthetic import OTHER_PHRASE, Voice
from tests.bank.toy import RATE, crowd, open_bank, save, take, takes

SILENCE = (np.zeros(RATE), RATE)


@pytest.fixture(params=["memory", "file"])
def bank(request, tmp_path):
    with open_bank(tmp_path / "voices.db" if request.param == "file" else None) as bank:
        bank.enroll_many({"민수": takes(1), "Ana": takes(2), "Bo": takes(3)})
        yield bank


def test_lists_its_speakers(bank):
    assert bank.speakers == ["Ana", "Bo", "민수"]
    assert bank.take_counts == {"Ana": 2, "Bo": 2, "민수": 2}
    assert len(bank) == 3
    assert "Ana" in bank
    assert "Cy" not in bank


def test_identify_ranks_candidates(bank):
    found = bank.identify(take(2, 9), top=2)
    assert found
    assert (found.speaker, found.reason) == ("Ana", None)
    assert [candidate.verified for candidate in found.candidates] == [True, False]
    assert found.candidates[0].score > found.candidates[1].score
    assert len(bank.identify(take(2, 9), top=10**30).candidates) == 3


@pytest.mark.parametrize(
    ("probe", "reason", "scored"),
    [
        (take(7), "unknown voice", True),
        (take(2, other_phrase=True), "wrong phrase", True),
        (SILENCE, "no speech", False),
        ((take(2)[0][2000:2400], RATE), "too short", False),
        (take(2, rate=8000), "different bandwidth", False),
    ],
)
def test_refusals_give_their_reason(bank, probe, reason, scored):
    found, check = bank.identify(probe), bank.verify("Ana", probe)
    assert not found
    assert not check
    assert (found.speaker, found.reason, bool(found.candidates)) == (None, reason, scored)
    assert (check.accepted, check.reason, check.score is not None) == (False, reason, scored)


def test_an_empty_bank_names_nobody():
    bank = open_bank()
    found = bank.identify(take(1), top=len(bank))
    assert (found.speaker, found.candidates, found.reason) == (None, [], "empty bank")


def test_verify_agrees_with_each_candidate(bank):
    for candidate in bank.identify(take(3, 9)).candidates:
        check = bank.verify(candidate.name, take(3, 9))
        assert (check.accepted, check.score) == (candidate.verified, candidate.score)


def test_identify_shares_its_false_accept_rate_among_the_speakers(bank):
    probe = (take(2)[0] + 0.8 * take(9)[0], RATE)
    score = bank.verify("Ana", probe).score
    assert 1 < score < 6
    rate = NormalDist().cdf(-score)
    assert bank.verify("Ana", probe, false_accept_rate=1.1 * rate)
    assert not bank.verify("Ana", probe, false_accept_rate=0.9 * rate)
    assert bank.identify(probe, false_accept_rate=3.1 * rate)
    assert not bank.identify(probe, false_accept_rate=2.9 * rate)


def test_adding_and_replacing_are_explicit(bank):
    with pytest.raises(SpeakerExistsError, match="'Ana' is already enrolled"):
        bank.enroll_many({"Cy": takes(4), "Ana": takes(5)})
    assert "Cy" not in bank
    assert bank.enroll("Ana", take(2, 5), existing="add").total_takes == 3
    assert bank.enroll("Ana", take(5), existing="replace").total_takes == 1
    assert bank.identify(take(5, 1)).speaker == "Ana"
    assert not bank.identify(take(2))


def test_adding_the_same_takes_again_changes_nothing(bank):
    enrolment = bank.enroll("Ana", takes(2), existing="add")
    assert enrolment.total_takes == 2
    assert [(t.used, t.problems) for t in enrolment.takes] == [(False, ("duplicate",))] * 2


def test_a_failed_replacement_keeps_the_speaker(bank):
    with pytest.raises(EnrolmentError, match="take 1: no speech"):
        bank.enroll("Ana", [SILENCE], existing="replace")
    with pytest.raises(EnrolmentError, match=r"not replaced: take 1: good \(not used\); take 2"):
        bank.enroll("Ana", [take(5), b"not audio"], existing="replace")
    assert bank.verify("Ana", take(2, 9))


def test_a_batch_goes_on_past_a_replacement_that_cannot_be_read(bank):
    offered = {"Ana": [take(5), b""], "Bo": [take(6)], "Cy": [take(7), b""]}
    results = bank.enroll_many(offered, existing="replace")
    assert [result.enrolled for result in results.values()] == [False, True, True]
    assert bank.take_counts == {"Ana": 2, "Bo": 1, "Cy": 1, "민수": 2}


@pytest.mark.parametrize("existing", ["error", "add", "replace"])
@pytest.mark.parametrize("form", [list, iter])
def test_a_missing_file_changes_nobody(bank, existing, form):
    with pytest.raises(AudioError, match=r"typo\.wav: there is no such file"):
        bank.enroll_many({"Cy": takes(4), "Di": form([take(5), "typo.wav"])}, existing=existing)
    assert len(bank) == 3


def test_a_recording_under_a_second_name_is_pointed_out(bank):
    offered = {"Anna": [take(2), take(2, 5)], "Cy": [take(4)], "Di": [take(4)]}
    results = bank.enroll_many(offered)
    (copied, new), (first,), (second,) = (result.takes for result in results.values())
    assert copied.problems == second.problems == (feedback.SHARED,)
    assert "'Ana'" in str(copied)
    assert "'Cy'" in str(second)
    assert new.problems == first.problems == ()
    assert bank.review(take(3))[0].problems == (feedback.SHARED,)


def test_takes_may_move_to_another_name(bank):
    results = bank.enroll_many({"Ana": takes(3), "Bo": takes(2)}, existing="replace")
    bank.remove("민수")
    for enrolment in (*results.values(), bank.enroll("Minsu", takes(1))):
        assert [t.problems for t in enrolment.takes] == [(), ()]


def test_remove(bank):
    assert bank.identify(take(2, 9))
    bank.remove(" Ana ")
    assert bank.speakers == ["Bo", "민수"]
    assert not bank.identify(take(2, 9))
    for call in (bank.remove, bank.voiceprint, lambda name: bank.verify(name, SILENCE)):
        with pytest.raises(UnknownSpeakerError, match="'Ana'"):
            call("Ana")


def test_feedback_names_each_flawed_take(tmp_path):
    (tmp_path / "notes.wav").write_text("not audio")
    offered = [
        save(tmp_path / "good.wav", take(1)),
        take(1, 1),
        take(1, 1),
        SILENCE,
        (np.clip(take(1, 2)[0] * 4, -1, 1), RATE),
        take(1, 3, noise=0.06),
        take(2),
        tmp_path / "notes.wav",
    ]
    bank = open_bank()
    preview = bank.review(offered)
    assert len(bank) == 0
    enrolment = bank.enroll("Ana", offered)
    assert preview == enrolment.takes
    assert [(t.used, t.problems) for t in enrolment.takes] == [
        (True, ()),
        (True, ()),
        (False, ("duplicate",)),
        (False, ("no speech",)),
        (True, ("clipped",)),
        (True, ("noisy",)),
        (False, ("unlike the other takes",)),
        (False, ("unreadable",)),
    ]
    assert enrolment.takes[0].recording == str(offered[0])
    assert enrolment.takes[3].recording == "take 4"
    assert enrolment.takes[-1].detail
    assert enrolment.total_takes == 4
    assert enrolment.more_takes_advised


def test_takes_that_disagree_without_a_majority_are_kept_and_named():
    enrolment = open_bank().enroll("Ana", [take(1), take(2)])
    assert [(t.used, t.problems) for t in enrolment.takes] == [(True, (feedback.UNLIKE,))] * 2


@pytest.mark.parametrize("copies", [1, 2])
def test_someone_else_cannot_be_added_to_a_speaker(bank, copies):
    with pytest.raises(EnrolmentError, match="unlike the other takes"):
        bank.enroll("Ana", [take(7)] * copies, existing="add")


def test_added_takes_of_other_words_cannot_vouch_for_each_other():
    voice, bank = Voice.from_seed(1), SpeakerBank()
    bank.enroll("Ana", [voice.say(take=number) for number in range(3)])
    added = [voice.say(OTHER_PHRASE, take=0), voice.say(OTHER_PHRASE, take=1), voice.say(take=3)]
    review = bank.enroll("Ana", added, existing="add").takes
    assert [(t.used, feedback.UNLIKE in t.problems) for t in review] == [
        (False, True),
        (False, True),
        (True, False),
    ]


def test_added_takes_that_outnumber_the_held_ones_are_still_refused(bank):
    review = bank.review(takes(7, 3), name="Ana")
    assert [(t.used, t.problems) for t in review] == [(False, (feedback.UNLIKE,))] * 3


@pytest.mark.parametrize("dtype", [str, object])
def test_an_array_of_paths_is_a_list_of_takes(tmp_path, dtype):
    paths = [str(save(tmp_path / f"{number}.wav", take(1, number))) for number in range(3)]
    assert open_bank().enroll("Ana", np.array(paths, dtype)).total_takes == 3


def test_one_take_is_enough_in_any_form(tmp_path):
    path = save(tmp_path / "take.wav", take(1))
    samples, rate = soundfile.read(path)
    content = path.read_bytes()
    for lone in (path, str(path), content, io.BytesIO(content), (samples, rate), iter([path])):
        enrolment = open_bank().enroll("Ana", lone)
        assert (len(enrolment.takes), enrolment.more_takes_advised) == (1, True)
    assert not open_bank().enroll("Ana", takes(1, 3)).more_takes_advised


def test_enroll_many_goes_on_past_a_speaker_without_a_usable_take():
    bank = open_bank()
    results = bank.enroll_many({"Ana": [SILENCE], "Bo": takes(3), "Cy": []})
    assert [result.enrolled for result in results.values()] == [False, True, False]
    assert bank.speakers == ["Bo"]


def test_spellings_of_one_name_are_one_speaker():
    decomposed = unicodedata.normalize("NFD", "민수")
    bank = open_bank()
    bank.enroll_many({decomposed: [take(1)], "\ufeff민수\xa0": [take(1, 1)]})
    assert bank.take_counts == {"민수": 2}
    assert bank.verify(decomposed, take(1, 2)).name == "민수"


@pytest.mark.parametrize(
    "name", ["007", "1e3", "NULL", "'); DROP TABLE speakers;--", "=1+1", "<b>", "a/b", "가" * 200]
)
def test_names_stay_text(name):
    bank = open_bank()
    bank.enroll(name, take(1))
    assert bank.speakers == [name]
    assert bank.identify(take(1, 1)).speaker == name


@pytest.mark.parametrize("name", ["", " \u200b", "a\nb", "a\0", "\x1b[2J", "\udcff", "x" * 201, 7])
def test_unusable_names_are_refused(name):
    with pytest.raises(SettingsError, match="name"):
        open_bank().enroll(name, take(1))


def test_bad_arguments_are_explained(bank, monkeypatch):
    with pytest.raises(SettingsError, match="top"):
        bank.identify(take(1), top=0)
    with pytest.raises(SettingsError, match="false_accept_rate"):
        bank.identify(SILENCE, false_accept_rate=5)
    with pytest.raises(SettingsError, match="existing"):
        bank.enroll("Cy", take(4), existing=True)
    with pytest.raises(SettingsError, match="mapping"):
        bank.enroll_many([take(4)])
    with pytest.raises(AudioError, match=r"missing\.wav"):
        bank.identify("missing.wav")
    with pytest.raises(EnrolmentError, match="rate"):
        bank.enroll("Cy", take(4)[0])
    monkeypatch.setattr(feedback, "MAX_TAKES", 2)
    with pytest.raises(EnrolmentError, match=r"'Ana' .* limit of 2 takes"):
        bank.enroll("Ana", take(2, 5), existing="add")
    with pytest.raises(EnrolmentError, match=r"'Di' .* limit of 2 takes"):
        bank.enroll_many({"Cy": takes(4), "Di": takes(5, 3)})


def test_progress_reaches_the_end_of_each_stage_and_may_read():
    bank, last = open_bank(), {}

    def progress(stage, done, total):
        last[stage] = done, total, len(bank)

    bank.enroll_many(crowd(range(3)), progress=progress)
    assert list(last.values()) == [(3, 3, 0), (1, 1, 0), (3, 3, 0)]


def test_a_progress_callback_that_writes_is_refused(bank):
    with pytest.raises(BankError, match="may only read"):
        bank.remove("Ana", progress=lambda *_: bank.remove("Bo"))
    assert len(bank) == 3


def test_a_closed_bank_says_so(bank):
    bank.close()
    for call in (lambda: bank.identify(take(1)), lambda: bank.remove("Ana"), bank.__len__):
        with pytest.raises(BankError, match="closed"):
            call()
