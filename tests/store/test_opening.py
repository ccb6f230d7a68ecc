"""Which files open as a bank, and that the others are left as they were."""

import itertools
import os
import random
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from speakerid import BankError, SettingsError, SpeakerBank, recipes
from speakerid.store import tables
from tests.bank.toy import ToyRecipe, crowd, open_bank, save, take

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(
        tables, "_token", itertools.count(2**60).__next__
    )  # the same bytes each run
    with open_bank(tmp_path / "voices.db") as bank:
        bank.enroll_many(crowd(range(3)))
    return bank.path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def assert_refused_untouched(path, cause):
    before = contents(path.parent)
    with pytest.raises(BankError, match=cause) as refusal:
        open_bank(path).enroll("Ana", take(9))
    assert path.name in str(refusal.value)
    assert contents(path.parent) == before


def test_a_bank_keeps_its_recipe_and_settings(tmp_path, monkeypatch):
    monkeypatch.setitem(recipes.RECIPES, "toy", "tests.bank.toy:ToyRecipe")
    path = tmp_path / "voices.db"
    open_bank(path, ballast=7).close()
    for asked in (None, "toy", ToyRecipe(ballast=7)):
        with SpeakerBank(path, recipe=asked) as bank:
            assert bank.recipe == ToyRecipe(ballast=7)
    for asked in ("paper", ToyRecipe()):
        with pytest.raises(SettingsError, match="keeps the toy recipe"):
            SpeakerBank(path, recipe=asked)


def test_a_recipe_that_this_release_lacks_is_refused(path):
    with pytest.raises(BankError, match=r"custom recipe.*ToyRecipe"):
        SpeakerBank(path)


@pytest.mark.parametrize("recipe", ["papper", ToyRecipe, 3, ToyRecipe(ballast={1})])
def test_a_bad_recipe_leaves_no_file(tmp_path, recipe):
    with pytest.raises(SettingsError, match="recipe"):
        SpeakerBank(tmp_path / "voices.db", recipe=recipe)
    assert not contents(tmp_path)


def test_an_unknown_setting_is_named():
    with pytest.raises(SettingsError, match=r"no setting 'states'.*n_states"):
        recipes.make_recipe("paper", {"states": 3})


def test_paths_that_cannot_be_a_bank(tmp_path):
    with pytest.raises(BankError, match="no such bank"):
        SpeakerBank(tmp_path / "mistyped.db", create=False)
    with pytest.raises(BankError, match="cannot create"):
        open_bank(tmp_path / "missing" / "voices.db")
    with pytest.raises(BankError, match="a folder"):
        open_bank(tmp_path)
    with pytest.raises(SettingsError, match="path"):
        open_bank(3)
    assert not contents(tmp_path)


@posix
@pytest.mark.parametrize("name", ["목소리 1.db", "a?mode=ro#b%20.db", "file:x.db", "~draft.db"])
def test_a_path_is_only_a_path(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with open_bank(name) as bank:
        monkeypatch.chdir(tmp_path.parent)
        bank.enroll("Ana", take(1))
    assert list(contents(tmp_path)) == [name]


@posix
def test_an_empty_file_becomes_a_private_bank(tmp_path):
    path = tmp_path / "voices.db"
    path.touch(0o666)
    with pytest.raises(BankError, match="empty"):
        SpeakerBank(path, create=False)
    open_bank(path).close()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("content", [b"x", b"name,path\n" * 999, bytes(8192), b"SQLite format 3\0"])
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    assert_refused_untouched(tmp_path / "other", "not a speaker bank")


def test_a_recording_given_as_the_bank_is_refused(tmp_path):
    assert_refused_untouched(save(tmp_path / "door.wav", take(1)), "not a speaker bank")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database_is_refused_and_its_log_not_replayed(tmp_path, journal):
    (tmp_path / "live").mkdir()
    with closing(sqlite3.connect(tmp_path / "live" / "other.db")) as other:
        other.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE speakers (name)")
        shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    assert_refused_untouched(tmp_path / "crashed" / "other.db", "not a speaker bank")


def test_a_newer_format_is_refused(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 3")
    assert_refused_untouched(path, r"newer speakerid.*format 3")


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_truncated_bank_is_refused(path, share):
    os.truncate(path, int(share * path.stat().st_size))
    assert_refused_untouched(path, "damaged")


def test_a_damaged_name_is_never_given_as_an_answer(path):
    path.write_bytes(path.read_bytes().replace(b"speaker 1", b"speaker 7"))
    with pytest.raises(BankError, match="checksum"):
        open_bank(path).identify(take(1))


def test_damage_gives_the_right_answer_or_a_refusal(path):
    intact, probe, rng = path.read_bytes(), take(1, 1), random.Random(0)
    with open_bank(path) as bank:
        right = bank.identify(probe)
    # Most of the file is padding, so aim at the bytes that hold something.
    pages = [
        [place for place in range(start, start + 4096) if intact[place]]
        for start in range(0, len(intact), 4096)
    ]
    refusals = 0
    for _ in range(500):
        place = rng.choice(rng.choice([page for page in pages if page]))
        noise = rng.randbytes(rng.choice([1, 1, 1, 8, 600]))
        damaged = intact[:place] + noise + intact[place + len(noise) :]
        path.write_bytes(damaged)
        try:
            with open_bank(path) as bank:
                assert bank.identify(probe) == right
                assert len(bank.speakers) == 3
                bank.enroll("speaker 1", probe, existing="add")
        except BankError:
            refusals += 1
            assert path.read_bytes() == damaged
    assert 100 < refusals < 500


def test_a_bank_that_was_moved_away_is_not_written_to(path):
    with open_bank(path) as bank:
        path.rename(path.with_name("moved.db"))
        with pytest.raises(BankError, match="moved"):
            bank.enroll("Ana", take(9))
