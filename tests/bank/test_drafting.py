from pathlib import Path

import pytest

from speakerid.bank.drafting import change_or_create
from tests.bank.toy import ToyRecipe, open_bank, takes


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new.db"


def apply(path, change):
    return change_or_create(path, change, recipe=ToyRecipe(), background=None)


def enrol(bank):
    return bank.enroll("Ana", takes(1))


def interrupt(*_):
    raise KeyboardInterrupt


def test_a_bank_appears_only_with_someone_in_it(path):
    with pytest.raises(KeyboardInterrupt):
        apply(path, interrupt)
    assert not apply(path, lambda bank: bank.enroll_many({"Ana": [b""]}))["Ana"].enrolled
    assert not any(path.parent.iterdir())
    assert apply(path, enrol).enrolled
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("fails", [False, True])
def test_a_bank_that_someone_else_makes_meanwhile_is_kept(path, fails):
    def race(bank):
        with open_bank(path) as other:
            other.enroll("Bo", takes(2), existing="add")
        return bank.enroll_many({"Ana": [b""] if fails else takes(1)})

    apply(path, race)
    with open_bank(path) as bank:
        assert bank.speakers == (["Bo"] if fails else ["Ana", "Bo"])


def test_a_disk_without_hard_links(path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    apply(path, enrol)
    with open_bank(path) as bank:
        assert bank.speakers == ["Ana"]
