"""The default recipes in banks of synthetic voices. Even seeds are low voices, odd ones high."""

import io

import numpy as np
import pytest
import soundfile
import soxr

from speakerid import SpeakerBank
from speakerid.errors import SettingsError
from speakerid.recipes import make_recipe
from speakerid.recipes.passphrase.voices import CALIBRATOR, MEASURES
from speakerid.recogniser.calibrator.model import load_calibrator
from speakerid.synthetic import OTHER_PHRASE, PASS_PHRASE, Voice


def takes(seed, phrase=PASS_PHRASE, count=3):
    return [Voice.from_seed(seed).say(phrase, take=take) for take in range(count)]


def probe(seed, phrase=PASS_PHRASE):
    return Voice.from_seed(seed).say(phrase, take=9)


def by_telephone(recording):
    return soxr.resample(recording[0], recording[1], 8000), 8000


def bank_of(seeds, recipe="passphrase", **settings):
    bank = SpeakerBank(recipe=make_recipe(recipe, settings))
    bank.enroll_many({str(seed): takes(seed) for seed in seeds})
    return bank


def among_peers(bank, name):
    measures = dict(zip(MEASURES, bank.voiceprint(name).detail["measures"], strict=True))
    return load_calibrator(CALIBRATOR, {}).adapted_share(measures) > 0.25


@pytest.fixture(scope="module")
def crowd():
    bank = bank_of(range(24))
    bank.enroll("other words", takes(50, OTHER_PHRASE))
    bank.enroll("telephone", [by_telephone(take) for take in takes(51)])
    return bank


def test_members_are_named_and_strangers_are_not(crowd):
    answers = [crowd.identify(probe(seed)) for seed in range(24)]
    assert [found.candidates[0].name for found in answers] == list(map(str, range(24)))
    assert all(found.candidates[0].verified for found in answers)
    assert sum(map(bool, answers)) >= 20
    assert sum(bool(crowd.identify(probe(seed))) for seed in range(100, 140)) <= 3


def test_a_score_does_not_depend_on_who_else_is_asked_for(crowd):
    everyone = {c.name: c for c in crowd.identify(probe(3), top=len(crowd)).candidates}
    assert len(everyone) == len(crowd)
    for candidate in crowd.identify(probe(3), top=2).candidates:
        assert candidate.score == everyone[candidate.name].score
        assert candidate.phrase_score == pytest.approx(everyone[candidate.name].phrase_score)
    for name in ("3", "4", "other words", "telephone"):
        assert crowd.verify(name, probe(3)).score == everyone[name].score


def test_knowing_a_speakers_own_phrase_is_not_enough(crowd):
    assert not among_peers(crowd, "other words")
    assert crowd.identify(probe(50, OTHER_PHRASE)).speaker == "other words"
    impostors = [crowd.verify("other words", probe(s, OTHER_PHRASE)) for s in range(100, 130)]
    assert sum(map(bool, impostors)) <= 1


def test_being_the_only_high_voice_is_not_enough():
    bank = bank_of([1, *range(0, 30, 2)])
    assert among_peers(bank, "0")
    assert not among_peers(bank, "1")
    assert bank.verify("1", probe(1))
    assert sum(bool(bank.verify("1", probe(seed))) for seed in range(101, 141, 2)) <= 1


def test_bands_meet_in_the_one_they_share(crowd):
    assert crowd.identify(by_telephone(probe(3))).candidates[0].name == "3"
    assert crowd.identify(probe(51)).candidates[0].name == "telephone"
    assert sum(bool(crowd.identify(by_telephone(probe(seed)))) for seed in range(100, 120)) <= 1


def test_a_long_probe_is_scored(crowd):
    samples, rate = probe(3)
    found = crowd.identify((np.tile(samples, 20), rate))
    assert found.speaker == "3"
    assert found.end - found.start < len(samples) / rate


def test_free_speech_takes_any_words():
    bank = SpeakerBank(recipe="free-speech")
    bank.enroll_many({str(s): takes(s, count=2) + takes(s, OTHER_PHRASE, 2) for s in range(14)})
    for phrase in (PASS_PHRASE, OTHER_PHRASE):
        found = bank.identify(probe(5, phrase))
        assert found.candidates[0].name == "5"
        assert found.candidates[0].phrase_score is None


@pytest.mark.parametrize(
    "settings", [{"copies": 0}, {"rank": 0}, {"components": 1}, {"population_limit": 0}], ids=str
)
def test_the_least_settings_still_give_scores(settings):
    found = bank_of(range(12), **settings).identify(probe(3), top=12)
    assert np.isfinite([candidate.score for candidate in found.candidates]).sum() == 12


def test_one_person_under_many_names_names_nobody_else():
    bank = SpeakerBank()
    bank.enroll_many({str(name): takes(0) for name in range(14)})
    assert not any(bank.identify(probe(seed)) for seed in range(100, 110))
    assert bank.verify("0", probe(0))


def test_a_lossy_or_quieter_copy_of_a_take_counts_once():
    (samples, rate), other = takes(0, count=2)
    soundfile.write(mp3 := io.BytesIO(), samples, rate, format="MP3")
    quieter = np.rint(samples * 10_000).astype(np.int16), rate
    review = SpeakerBank().review([(samples, rate), mp3.getvalue(), quieter, other])
    assert [take.problems for take in review] == [(), ("duplicate",), ("duplicate",), ()]


def test_added_takes_cannot_outvote_those_held():
    bank = SpeakerBank()
    bank.enroll("Ana", takes(1, count=2))
    added = bank.enroll("Ana", takes(2, OTHER_PHRASE, count=2) + takes(1)[2:], existing="add")
    assert [take.used for take in added.takes] == [False, False, True]


def test_added_telephone_takes_shape_the_telephone_model():
    bank = bank_of([1])
    before = bank.verify("1", by_telephone(probe(1))).score
    calls = [by_telephone(Voice.from_seed(1).say(take=take)) for take in (5, 6)]
    bank.enroll("1", calls, existing="add")
    assert bank.verify("1", by_telephone(probe(1))).score != before


@pytest.mark.parametrize("settings", [{"components": 0}, {"rank": 1.5}, {"noisy_space": True}])
def test_settings_are_checked(settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        make_recipe("passphrase", settings)


def test_other_names_and_another_order_give_the_same_answers():
    recordings = [takes(seed, count=2) for seed in range(9)]
    answers = []
    for names, order in (("abcdefghi", range(9)), ("민수zyxwvut", range(8, -1, -1))):
        bank = SpeakerBank(recipe=make_recipe("passphrase", {"population_limit": 7}))
        bank.enroll_many({names[at]: recordings[at] for at in order})
        answers.append([bank.verify(name, probe(3)).score for name in names])
    assert answers[0] == answers[1]


def test_a_refit_leaves_the_voiceprints_that_a_new_bank_would_have():
    shrunk, new = bank_of(range(9)), bank_of(range(8))
    shrunk.remove("8")
    for name in new.speakers:
        np.testing.assert_equal(vars(shrunk.voiceprint(name)), vars(new.voiceprint(name)))
