"""Banks of synthetic voices as a release saved them, with the answers that it gave.

Run `python -m tests.store.released_banks` for each release that changes the format.
It saves the banks that this version lacks, and never makes one again.
"""

import json
import tempfile
import tomllib
from pathlib import Path

import soundfile

from speakerid import SpeakerBank
from speakerid.recipes import DEFAULT_RECIPE, RECIPES, make_recipe
from speakerid.recipes.passphrase.background import BACKGROUND_FILE, shipped_background
from speakerid.synthetic import OTHER_PHRASE, Voice

RELEASES = Path(__file__).with_name("released")

# Only the default recipe's bank has enough people to learn from, which keeps the others small.
CROWD = range(10, 20)
SMALL = {"components": 8, "rank": 8}
NUISANCE = ("nuisance", "nuisance_scale", "suppression")
PROBES = {
    "ana.flac": lambda: Voice.from_seed(1).say(),
    "other-words.flac": lambda: Voice.from_seed(1).say(OTHER_PHRASE),
    "stranger.flac": lambda: Voice.from_seed(7).say(),
}


def answers(bank, folder):
    """Return what the bank says of each probe. Scores go by name, since near ties may swap."""
    found = {probe: bank.identify(folder / probe, top=len(bank)) for probe in PROBES}
    return {
        probe: {
            "speaker": answer.speaker,
            "reason": answer.reason,
            "scores": {one.name: [one.score, one.phrase_score] for one in answer.candidates},
        }
        for probe, answer in found.items()
    }


def small_bank(recipe):
    """Return an empty bank. Its background keeps only a few of the directions that fill it."""
    if recipe == "paper":
        return SpeakerBank(recipe=recipe)
    arrays = {
        name: array[: SMALL["rank"]] if name.endswith(NUISANCE) else array
        for name, array in shipped_background().items()
    }
    with tempfile.TemporaryDirectory() as folder:
        BACKGROUND_FILE.write(path := Path(folder, "background"), {}, arrays)
        return SpeakerBank(recipe=make_recipe(recipe, SMALL), background=path)


def save_bank(recipe, path):
    speakers = {
        name: [Voice.from_seed(seed).say(take=take) for take in (1, 2, 3)]
        for name, seed in [("민수", 0), ("Ana", 1)]
    }
    if recipe == DEFAULT_RECIPE:
        speakers |= {f"voice {seed}": Voice.from_seed(seed).say() for seed in CROWD}
    with small_bank(recipe) as bank:
        bank.enroll_many(speakers)
        record = {"takes": bank.take_counts, "answers": answers(bank, path.parent)}
        bank.backup(path)
    text = json.dumps(record, ensure_ascii=False, indent=1)
    path.with_suffix(".json").write_text(text + "\n", encoding="utf-8")


def save_release(folder):
    folder.mkdir(parents=True, exist_ok=True)
    # The probes are kept, since the synthesiser is free to change.
    for name, say in PROBES.items():
        if not (folder / name).exists():
            soundfile.write(folder / name, *say())
    for recipe in RECIPES:
        if not (path := folder / f"{recipe}.db").exists():
            save_bank(recipe, path)


if __name__ == "__main__":
    project = tomllib.loads((RELEASES.parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
    save_release(RELEASES / project["project"]["version"])
