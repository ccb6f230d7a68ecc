"""A bank's own calibration."""

import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy import stats

from speakerid import ModelError, SpeakerBank
from speakerid.bank import calibrating
from speakerid.bank.calibrating import Trials, fit_correction
from speakerid.bank.calibration import THRESHOLD, Calibration
from speakerid.cli import main
from speakerid.synthetic import Voice


def impostors(seed, people, mean, spread):
    """Five trials for each pair of people, whose likeness is half of the variance."""
    rng = np.random.default_rng(seed)
    claimed, speaker = np.repeat(np.nonzero(1 - np.eye(people)), 5, axis=1)
    pair = rng.normal(size=(people, people))[claimed, speaker]
    voice = mean + spread * (pair + rng.normal(size=len(pair))) / 2**0.5
    return Trials(claimed, speaker, voice, *np.ones((2, len(voice)), bool))


@pytest.mark.parametrize(("mean", "spread"), [(-1, 1), (1, 1), (0, 1.5), (0, 0.7)])
def test_a_correction_restores_the_promised_rates(mean, spread):
    correction = fit_correction(impostors(0, 80, mean, spread))
    fresh = correction(impostors(1, 200, mean, spread).voice)
    assert np.mean(fresh > THRESHOLD) == pytest.approx(0.01, abs=0.003)
    assert np.mean(fresh > stats.norm.isf(0.001)) < 0.0016


def test_fewer_people_move_the_threshold_less():
    def moved(people):
        return np.mean([fit_correction(impostors(n, people, -2, 1)).shift for n in range(10)])

    assert -2.1 < moved(60) < -1.9
    assert moved(60) + 0.2 < moved(4) < 0


def test_only_a_raised_threshold_carries_over_to_far_larger_banks():
    sizes, spreads = np.array([1.0, 4, 10]), np.ones(3)
    assert Calibration(sizes, np.array([-1, -0.8, -0.5]), spreads).for_size(
        2
    ).shift == pytest.approx(-0.9)
    assert Calibration(sizes, np.full(3, -1), spreads).for_size(500).shift == 0
    assert Calibration(sizes, np.full(3, 1), spreads).for_size(500).shift == 1


def test_the_command_calibrates_keeps_nothing_of_anyone_and_can_be_undone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(calibrating, "_ROUNDS", 1)
    monkeypatch.setattr(calibrating, "_REPEATS", 2)
    monkeypatch.setattr(calibrating, "_PROBES_PER_SIZE", 200)
    for seed in range(calibrating.FEWEST_PEOPLE):
        (folder := tmp_path / "people" / f"visitor {seed}").mkdir(parents=True)
        for take in range(2):
            soundfile.write(folder / f"{take}.wav", *Voice.from_seed(seed).say(take=take))
    ana = Voice.from_seed(100)

    with SpeakerBank("bank.db") as bank:
        bank.enroll("Ana", [ana.say(take=take) for take in range(2)])
        before = bank.verify("Ana", ana.say(take=2)).score
        result = CliRunner().invoke(main, ["calibrate", "bank.db", "people", "--json"])
        assert result.exit_code == 0, result.output
        banks = json.loads(result.stdout)["banks"]
        assert [one["size"] for one in banks] == [1, 4, 10]
        assert all(x["low"] <= x["value"] <= x["high"] for x in [*banks[0].values()][1:])
        assert bank.verify("Ana", ana.say(take=2)).score != pytest.approx(before)
        assert bank.speakers == ["Ana"]
        assert b"visitor" not in (tmp_path / "bank.db").read_bytes()
        assert len(bank._store.optional_part("calibration")) < 400

        assert CliRunner().invoke(main, ["calibrate", "bank.db", "--undo"]).exit_code == 0
        assert bank.verify("Ana", ana.say(take=2)).score == before
        assert not bank.undo_calibration()


def test_too_few_people_are_refused():
    silence = {str(person): (np.zeros(8000), 16000) for person in range(25)}
    with SpeakerBank() as bank:
        for people in (dict([*silence.items()][:5]), silence):
            with pytest.raises(ModelError, match="at least 20 people"):
                bank.calibrate(people, people)
        assert not bank.undo_calibration()
