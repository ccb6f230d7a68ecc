from collections import Counter
from pathlib import Path

import pytest

from speakerid.errors import ManifestError
from speakerid.experiments.protocol import OUTSIDERS, Protocol
from speakerid.manifest import Row


def split(rows):
    return Protocol.from_rows(rows, enroll_sessions=1, enroll_takes=5)


def with_roles(*pairs):
    return [Row(Path(f"{n}.wav"), who, role, line=n) for n, (who, role) in enumerate(pairs, 2)]


def test_roles_come_before_sessions():
    rows = [Row(Path("a"), "A", "test", "1"), Row(Path("b"), "A", "enroll", "2")]
    rows.append(Row(Path("c"), "B", "stranger", "1"))
    assert split(rows).takes == {"A": [Path("b")]}


def test_each_speakers_own_first_session_enrols():
    sessions = [("A", "week 10"), ("A", "week 2"), ("A", "week 2"), ("B", "week 10")]
    rows = [Row(Path(str(n)), who, session=when) for n, (who, when) in enumerate(sessions)]
    protocol = split(rows)
    assert protocol.takes == {"A": [Path("1"), Path("2")], "B": [Path("3")]}
    assert [(row.path, row.role) for row in protocol.probes] == [(Path("0"), "test")]


def test_without_sessions_the_first_takes_enrol_and_some_are_left_to_test():
    counts = {"A": 15, "B": 5, "C": 2, "D": 1}
    protocol = split([Row(Path(f"{who}{n}"), who) for who in counts for n in range(counts[who])])
    assert [len(takes) for takes in protocol.takes.values()] == [5, 3, 1, 1]
    assert Counter(row.speaker for row in protocol.probes) == {"A": 10, "B": 2, "C": 1}


def test_names_are_spelt_as_the_bank_will_spell_them():
    rows = with_roles(("A ", "enroll"), ("A", "test"), ("B", "stranger"))
    assert list(split(rows).takes) == ["A"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (with_roles(("A", "enroll"), ("B", "test")), "line 3: B has a test row, but no enroll row"),
        (with_roles(("A", "enroll"), ("A", "stranger")), "line 3: A .* is enrolled"),
        (with_roles(("A", "enroll"), ("B", "stranger")), "no recording is left to test"),
        ([Row(Path("a"), "A", session="1"), Row(Path("b"), "A")], "not these:\n  b"),
        ([Row(Path(n), "A", session="1") for n in "ab"], "first session enrols"),
    ],
)
def test_a_protocol_that_cannot_be_run_names_its_fault(rows, cause):
    with pytest.raises(ManifestError, match=cause):
        split(rows)


@pytest.mark.parametrize("size", [1, 5])
def test_small_banks_are_fair_seeded_and_probed_by_outsiders(size):
    roles = ["enroll", "test", "test", "wrong_phrase"]
    protocol = split(with_roles(*[(str(who), role) for who in range(20) for role in roles]))
    banks = list(protocol.small_banks(size, 40))
    assert banks == list(protocol.small_banks(size, 40))
    assert set(Counter(name for bank in banks for name in bank.takes).values()) == {2 * size}
    tests = {row.path for row in protocol.probes if row.role == "test"}
    for bank in banks:
        outsiders = [row for row in bank.probes if row.speaker not in bank.takes]
        assert {row.role for row in outsiders} == {"stranger"}
        assert len({row.path for row in outsiders} & tests) == OUTSIDERS
        assert len(bank.probes) == OUTSIDERS + 3 * size


def test_there_is_no_small_bank_without_someone_outside_it():
    protocol = split(with_roles(*[(who, role) for who in "ABCDE" for role in ("enroll", "test")]))
    assert list(protocol.small_banks(5, 3)) == []
