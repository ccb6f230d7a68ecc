"""Every bank that a release saved still opens, gives the same answers, and can be changed."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from speakerid import SpeakerBank
from speakerid.recipes import DEFAULT_RECIPE, RECIPES
from speakerid.store.blobs import unpack
from speakerid.store.database import Database
from speakerid.store.tables import Store
from tests.store.released_banks import RELEASES, answers

BANKS = sorted(RELEASES.glob("*/*.db"))


def test_every_recipe_has_a_saved_bank_and_the_default_one_has_learnt(tmp_path):
    newest = {path.stem: path for path in BANKS}
    assert set(newest) == set(RECIPES)
    with closing(Database(Path(shutil.copy(newest[DEFAULT_RECIPE], tmp_path)))) as database:
        assert unpack(Store(database).part("learnt"))


@pytest.mark.parametrize("path", BANKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_bank_answers_as_it_did(path, tmp_path):
    # Instruction sets and BLAS builds round differently.
    recorded = json.loads(
        path.with_suffix(".json").read_text(encoding="utf-8"),
        parse_float=lambda text: pytest.approx(float(text), rel=1e-3, abs=0.02),
    )
    with SpeakerBank(shutil.copy(path, tmp_path), create=False) as bank:
        assert bank.take_counts == recorded["takes"]
        assert answers(bank, path.parent) == recorded["answers"]

        # These refit from the stored features, and mix them with features made today.
        ana, bo = path.with_name("ana.flac"), path.with_name("stranger.flac")
        bank.enroll("Bo", bo)
        bank.remove("민수")
        assert bank.verify("Ana", ana).score > bank.verify("Ana", bo).score
        assert bank.verify("Bo", bo).score > bank.verify("Bo", ana).score
