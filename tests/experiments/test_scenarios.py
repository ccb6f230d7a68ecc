"""The scenarios' banks, and the command that measures them."""

import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from speakerid.cli.experiment import experiment
from speakerid.errors import ManifestError
from speakerid.experiments.devices import NOISY_DB, Surroundings
from speakerid.experiments.scenarios.draws import scenario_draws
from speakerid.experiments.scenarios.outcomes import Outcome, measure
from speakerid.experiments.scenarios.sites import Clip, Site
from speakerid.synthetic import Voice


def site(prefix, people):
    names = [f"{prefix}{number}" for number in range(people)]
    takes, tests = ({name: [Clip((f"{name}/{role}",))] for name in names} for role in "et")
    return Site(takes, tests)


def draws():
    others = site("other", 25)
    return list(scenario_draws(site("p", 30), beside=others, surroundings=Surroundings(), draws=4))


def test_impostors_are_outsiders_at_the_victims_device():
    drawn = draws()
    assert len({one.scenario for one in drawn}) == 9
    for one in drawn:
        assert any(attempt.speaker not in one.takes for attempt in one.attempts)
        for clip, speaker, claims in one.attempts:
            assert claims == (speaker,) or speaker not in one.takes
            assert {take.device for name in claims for take in one.takes[name]} == {clip.device}
            assert clip.paths[0].endswith("/t")
    room = next(one for one in drawn if one.scenario == "Victim's room")
    assert len({takes[0].device for takes in room.takes.values()}) == 20


def test_draws_are_seeded():
    assert draws() == draws()


def test_a_device_adds_its_noise_at_its_level():
    device = Surroundings().device(np.random.default_rng(0), NOISY_DB)
    samples = np.r_[np.zeros(80_000), np.random.default_rng(1).standard_normal(80_000)]
    heard = device.record(samples, 16_000, np.random.default_rng(2))
    noise = heard[:70_000].var()
    assert 10 * np.log10(heard.var() / noise - 1) == pytest.approx(device.snr, abs=1)


def test_training_and_testing_share_no_room_or_noise(data):
    trained, tested = (Surroundings.below(data).half(for_training=which) for which in (True, False))
    for kind in ("rooms", "loudspeakers", "noises"):
        assert getattr(trained, kind)
        assert not {*getattr(trained, kind)} & {*getattr(tested, kind)}


def test_a_folder_without_rooms_is_refused(tmp_path):
    with pytest.raises(ManifestError, match="responses/rooms"):
        Surroundings.below(tmp_path)


def test_rates_pool_the_trials_of_all_banks():
    yes, no = np.ones(1, bool), np.zeros(3, bool)
    first = Outcome(1, np.array([3.0, -np.inf]), np.array([2.5]), yes, ~yes)
    second = Outcome(1, np.array([4.0, 5.0]), np.array([0.0, 1.0, 3.5]), no, no)
    rates = measure([first, second])
    assert rates.true_speakers_accepted.value == 0.75
    assert rates.impostors_accepted.value == 0.5
    assert rates.impostors_accepted_strictly.value == 0.25
    assert rates.strangers_named.value == 0.25


def test_the_command_reports_each_scenario_that_has_enough_people(tmp_path):
    for seed in range(7):
        (folder := tmp_path / "corpus" / str(seed)).mkdir(parents=True)
        for take in range(4):
            soundfile.write(folder / f"{take}.wav", *Voice.from_seed(seed).say(take=take))
    arguments = [tmp_path / "corpus", "--scenarios", "--out", tmp_path, "--draws", 2, "--jobs", 1]
    printed = CliRunner().invoke(experiment, map(str, arguments), catch_exceptions=False).stdout
    found = json.loads((tmp_path / "scenarios.json").read_bytes())["scenarios"]
    assert [*found][:4] == ["Households", *(f"Household of {size}" for size in (1, 2, 3))]
    assert found["Households"]["banks"] == 6
    assert found["Households"]["true_speakers_accepted"]["value"] > 0.9
    assert "3 at one noisy device" in printed
    assert (tmp_path / "scenarios.html").read_text(encoding="utf-8").count("<svg") == 2
