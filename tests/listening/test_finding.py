"""Finding the phrase in a recording that holds more."""

from statistics import NormalDist

import numpy as np
import pytest

from speakerid import EnrolmentError, SpeakerBank
from tests.listening.scenes import (
    RATE,
    STRANGER,
    chatter,
    chime,
    phrase,
    recording,
    span,
    takes,
    words,
)


@pytest.mark.parametrize("trim", [words, np.asarray], ids=["no pauses", "pauses"])
def test_the_phrase_is_found_within_a_sentence(family, trim):
    parts = [trim(chatter("Ana")), trim(phrase("Ana")), trim(chatter("Ana", 1))]
    found, check = family.identify(recording(*parts)), family.verify("Ana", recording(*parts))
    assert found.speaker == "Ana"
    assert check.accepted
    for answer in (found, check):
        assert (answer.start, answer.end) == pytest.approx(span(parts, 1), abs=0.15)


def test_other_words_alone_are_the_wrong_phrase(family):
    sentence = recording(chatter("Ana"), chatter("Ana", 1))
    assert family.verify("Ana", sentence).reason == "wrong phrase"


def test_the_words_are_not_blamed_if_they_are_another_members_phrase():
    with SpeakerBank() as bank:
        others = {str(who): [recording(chatter(who, n)) for n in range(2)] for who in range(3, 9)}
        bank.enroll_many({"Ana": takes("Ana"), **others})
        answers = [bank.identify(recording(phrase(who)), top=1) for who in (4, 8, 12)]
    assert any(answer.candidates[0].phrase_score < 0 for answer in answers)
    assert {answer.reason for answer in answers} == {"unknown voice"}


def test_a_stranger_does_not_pass_on_the_voice_beside_them(family):
    parts = [words(chatter("Ana")), words(phrase(STRANGER)), words(chatter("Ana", 1))]
    check = family.verify("Ana", recording(*parts))
    assert check.reason == "unknown voice"
    assert check.score < family.verify("Ana", recording(phrase(STRANGER))).score + 0.7
    assert not family.identify(recording(*parts))


def test_each_further_attempt_costs_its_chance(family):
    once, five_times = (
        family.verify("Ana", recording(chatter("Bo"), *[phrase("Ana")] * n)) for n in (1, 5)
    )
    chance = NormalDist().cdf(-once.score)
    assert 2.5 * chance < NormalDist().cdf(-five_times.score) < 10 * chance


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_party_to_a_call_is_found_on_either_channel(family, order):
    own = phrase("Ana")
    call = np.stack([own, 2 * np.resize(chatter(STRANGER), len(own))][order], axis=1), RATE
    alone = family.verify("Ana", (own, RATE))
    assert family.verify("Ana", call).score == pytest.approx(alone.score, abs=0.01)
    assert family.identify(call).speaker == "Ana"
    assert family.review(call)[0].problems == ("more than one voice",)


def test_a_chime_changes_nothing(family):
    with SpeakerBank() as bank:
        with pytest.raises(EnrolmentError, match="no speech"):
            bank.enroll("Ana", recording(np.pad(chime(), 4000)))
        bank.enroll("Ana", [recording(chime(), take) for take, _ in takes("Ana")])
        for enrolled in (bank, family):
            assert enrolled.verify("Ana", recording(chime(), phrase("Ana")))
            assert not enrolled.verify("Ana", recording(chime(), chatter("Ana")))


def test_a_phrase_said_three_times_is_three_takes():
    with SpeakerBank() as bank:
        loudness = [1, 0.1, 1]
        thrice = recording(
            *(gain * take for gain, (take, _) in zip(loudness, takes("Ana"), strict=True))
        )
        enrolment = bank.enroll("Ana", thrice)
        assert [str(take) for take in enrolment.takes] == [
            f"take 1, part {part}: good (used)" for part in (1, 2, 3)
        ]
        assert enrolment.total_takes == 3
        assert bank.verify("Ana", recording(phrase("Ana")))


def test_a_phrase_with_a_pause_or_a_repeated_word_stays_whole():
    first, other, again = phrase("Ana"), chatter("Ana"), phrase("Ana", 8)
    with SpeakerBank() as bank:
        assert len(bank.review(recording(first, other))) == 1
        assert len(bank.review(recording(first, other, again))) == 1
        assert len(bank.review(recording(first, other, again, chatter("Ana", 1)))) == 2


def test_another_members_take_is_refused_by_name(family):
    own, other = family.review([recording(phrase("Ana")), recording(phrase("Bo"))], name="Ana")
    assert (own.used, own.problems) == (True, ())
    assert (other.used, other.problems) == (False, ("sounds like another speaker",))
    assert "'Bo'" in other.detail


def test_three_different_phrases_are_not_good_takes():
    first = phrase("Ana")
    with SpeakerBank() as bank:
        review = bank.review([recording(x) for x in (first, chatter("Ana"), first[::-1])])
    assert [take.problems for take in review] == [("unlike the other takes",)] * 3
