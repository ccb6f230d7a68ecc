"""Listing a speaker's takes, removing one, and reviewing more."""

import json

import pytest
from click.testing import CliRunner

from speakerid import (
    EnrolmentError,
    SpeakerBank,
    UnknownSpeakerError,
    UnknownTakeError,
)
from speakerid.cli import main
from speakerid.synthetic import Voice
from tests.bank.toy import open_bank, save, take, takes


@pytest.fixture
def bank(tmp_path):
    with open_bank(tmp_path / "voices.db") as bank:
        bank.enroll_many({"Ana": takes(1, 3), "Bo": takes(2, 1)})
        yield bank


def test_ids_outlast_other_changes_and_come_oldest_first(bank):
    before = bank.takes("Ana")
    bank.enroll("Ana", take(1, 7), existing="add")
    bank.remove("Bo")
    assert bank.takes("Ana")[:3] == before
    assert len({one.id for one in bank.takes("Ana")}) == 4


def test_a_removed_take_leaves_the_bank_and_its_file(bank):
    first, second, third = bank.takes("Ana")
    stored = bank._store.takes("Ana")[1]
    assert stored[-300:] in bank.path.read_bytes()
    bank.remove_take("Ana", second.id)
    assert bank.takes("Ana") == [first, third]
    assert bank.identify(take(1, 9)).speaker == "Ana"
    assert stored[-300:] not in bank.path.read_bytes()


def test_a_refused_removal_changes_nothing(bank):
    (only,) = bank.takes("Bo")
    with pytest.raises(EnrolmentError, match="only take"):
        bank.remove_take("Bo", only.id)
    with pytest.raises(UnknownTakeError, match=only.id):
        bank.remove_take("Ana", only.id)
    with pytest.raises(UnknownSpeakerError):
        bank.remove_take("Cy", only.id)
    with pytest.raises(UnknownSpeakerError):
        bank.takes("Cy")
    assert bank.take_counts == {"Ana": 3, "Bo": 1}


def test_review_knows_whose_takes_they_are(bank):
    offered = [take(1, 0), take(1, 8)]
    assert [one.problems for one in bank.review(offered, name="Ana")] == [("duplicate",), ()]
    assert bank.review(offered, name="Cy")[0].problems[0] == "enrolled under another name"
    assert bank.take_counts == {"Ana": 3, "Bo": 1}


@pytest.mark.parametrize("recipe", ["passphrase", "paper"])
def test_the_commands(recipe, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    path = tmp_path / "real.db"
    spoken = [Voice(1).say(take=number) for number in range(3)]
    with SpeakerBank(path, recipe=recipe) as bank:
        bank.enroll("민수", spoken)
    listed = [json.loads(line) for line in run("takes", path, "민수", "--json").stdout.splitlines()]
    for one, (samples, rate) in zip(listed, spoken, strict=True):
        assert 0.4 < one["seconds"] < len(samples) / rate
        assert one["snr"] is None if recipe == "paper" else one["snr"] > 10

    reviewed = run("review", path, save(tmp_path / "again.wav", spoken[0]), "--name", "민수")
    assert reviewed.exit_code == (recipe == "passphrase")
    assert run("remove-take", path, "민수", listed[0]["id"]).exit_code == 0
    assert run("remove-take", path, "민수", listed[0]["id"]).exit_code == 2
    lines = run("takes", path, "민수").stdout.splitlines()
    assert [line.split()[0] for line in lines] == [one["id"] for one in listed[1:]]
