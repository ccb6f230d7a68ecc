"""Every bank that a release saved still opens whole, knows its speakers, and can be changed."""

import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from speakerid import SpeakerBank
from speakerid.errors import BankError, SettingsError
from speakerid.model_files import ModelFile, digest
from speakerid.recipes import DEFAULT_RECIPE, RECIPES, make_recipe
from speakerid.recipes.passphrase import background
from speakerid.store import tables
from speakerid.store.blobs import unpack
from speakerid.store.database import FORMAT_VERSION, Database
from speakerid.store.tables import Store
from tests.store.released_banks import RELEASES

BANKS = sorted(RELEASES.glob("*/*.db"))
FIRST = RELEASES / "0.1.0"
ANA, STRANGER = FIRST / "ana.flac", FIRST / "stranger.flac"


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(FIRST / "passphrase.db", tmp_path))


def stored(path, read):
    with closing(Database(path)) as database:
        return read(Store(database))


def every_take(store):
    return {name: store.takes(name) for name in store.take_counts()}


def version(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_every_recipe_has_a_saved_bank_and_the_default_one_has_learnt(tmp_path):
    newest = {path.stem: path for path in BANKS}
    assert set(newest) == set(RECIPES)
    copy = Path(shutil.copy(newest[DEFAULT_RECIPE], tmp_path))
    assert unpack(stored(copy, lambda store: store.part("learnt")))


@pytest.mark.parametrize("path", BANKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_bank_opens_whole(path, tmp_path):
    recorded = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    copy = Path(shutil.copy(path, tmp_path))
    takes = stored(copy, every_take)
    ana, bo = path.with_name("ana.flac"), path.with_name("stranger.flac")
    with SpeakerBank(copy, create=False) as bank:
        assert bank.take_counts == recorded["takes"]
        assert bank.identify(ana).speaker == recorded["answers"]["ana.flac"]["speaker"]
        assert not bank.identify(bo)
    assert (version(copy), stored(copy, every_take)) == (FORMAT_VERSION, takes)

    with SpeakerBank(copy, create=False) as bank:
        # These refit from the stored features, and mix them with features made today.
        bank.enroll("Bo", bo)
        bank.remove("민수")
        assert bank.verify("Ana", ana).score > bank.verify("Ana", bo).score
        assert bank.verify("Bo", bo).score > bank.verify("Bo", ana).score


@pytest.mark.parametrize("path", BANKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_speakers_move_from_a_released_bank_to_a_new_one(path, tmp_path):
    with SpeakerBank(shutil.copy(path, tmp_path)) as bank:
        bank.export_speakers(tmp_path / "two", ["Ana", "민수"])
    with SpeakerBank(recipe=path.stem) as new:
        new.import_speakers(tmp_path / "two")
        assert new.take_counts == {"Ana": 3, "민수": 3}
        assert new.identify(path.with_name("ana.flac")).candidates[0].name == "Ana"


def test_chosen_settings_and_an_own_background_are_kept(old, tmp_path):
    arrays = unpack(stored(old, lambda store: store.part("background")))
    ModelFile("background model", version=1).write(own := tmp_path / "own", {}, arrays)
    recipe = make_recipe("passphrase", {"components": 8, "rank": 8})
    for _ in ("migrating", "migrated"):
        with SpeakerBank(old, recipe=recipe, background=own) as bank:
            assert bank.recipe == recipe
    kept = unpack(stored(old, lambda store: store.part("background")))
    np.testing.assert_array_equal(kept["wide.voice.centre"], arrays["wide.voice.centre"])


def test_the_background_that_was_shipped_gives_way_to_todays(old, monkeypatch):
    arrays = unpack(stored(old, lambda store: store.part("background")))
    monkeypatch.setattr(background, "_SHIPPED_IN_FORMAT_1", digest("", arrays))
    SpeakerBank(old).close()
    kept = unpack(stored(old, lambda store: store.part("background")))
    np.testing.assert_equal(kept, safetensors.numpy.load_file(background.SHIPPED))


def test_a_bank_that_is_refused_is_not_migrated(old):
    with pytest.raises(SettingsError, match="keeps the passphrase recipe"):
        SpeakerBank(old, recipe="paper")
    assert old.read_bytes() == (FIRST / old.name).read_bytes()


def test_a_read_only_bank_answers_and_stays_as_it_was(old, monkeypatch):
    # Permissions do not stop root, so SQLite is told instead.
    connect = Database._connect
    monkeypatch.setattr(
        Database, "_connect", lambda own, how: connect(own, how.replace("rw", "ro"))
    )
    with SpeakerBank(old, create=False) as bank:
        assert bank.identify(ANA).speaker == "Ana"
        with pytest.raises(BankError, match="read-only"):
            bank.enroll("Bo", STRANGER)
        assert "Bo" not in bank
    assert old.read_bytes() == (FIRST / old.name).read_bytes()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_while_migrating_leaves_the_old_bank(old):
    takes = stored(old, every_take)
    if not (child := os.fork()):
        try:
            put_refit = tables._put_refit
            tables._put_refit = lambda *a: (put_refit(*a), os.kill(os.getpid(), signal.SIGKILL))
            SpeakerBank(old)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert (version(old), stored(old, every_take)) == (1, takes)
    with SpeakerBank(old, create=False) as bank:
        assert bank.identify(ANA).speaker == "Ana"
