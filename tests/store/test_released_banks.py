"""Every bank that a release saved still opens, gives the same answers, and can be changed."""

import json
import shutil

import pytest

from speakerid import SpeakerBank
from speakerid.recipes import RECIPES
from tests.store.released_banks import RELEASES, SPEAKERS, answers

BANKS = sorted(RELEASES.glob("*/*.db"))


def test_every_recipe_has_a_saved_bank():
    assert {path.stem for path in BANKS} == set(RECIPES)


@pytest.mark.parametrize("path", BANKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_bank_answers_as_it_did(path, tmp_path):
    # Instruction sets round differently.
    recorded = json.loads(
        path.with_suffix(".json").read_text(encoding="utf-8"),
        parse_float=lambda text: pytest.approx(float(text), rel=1e-3, abs=0.02),
    )
    with SpeakerBank(shutil.copy(path, tmp_path), create=False) as bank:
        assert bank.speakers == sorted(SPEAKERS)
        assert answers(bank, path.parent) == recorded

        # These refit from the stored features, and mix them with features made today.
        bank.enroll("Bo", path.with_name("stranger.flac"))
        bank.remove("민수")
        assert bank.identify(path.with_name("ana.flac")).candidates[0].name == "Ana"
