"""Banks of synthetic voices as a release saved them, with the answers that it gave.

Run `python -m tests.store.released_banks` once for each release that changes the format or a
recipe. It adds a folder, and older folders are never made again.
"""

import dataclasses
import json
import tomllib
from pathlib import Path

import soundfile

from speakerid import SpeakerBank
from speakerid.recipes import RECIPES, make_recipe
from speakerid.synthetic import OTHER_PHRASE, Voice

RELEASES = Path(__file__).with_name("released")
# Enough people for a bank to learn from, with settings that keep what it learns small.
SPEAKERS = {"민수": 0, "Ana": 1} | {f"voice {seed}": seed for seed in range(10, 18)}
SMALL = {"components": 8, "rank": 16}


def answers(bank, folder):
    """Return what the bank says of each probe in the folder."""
    return {
        probe.name: dataclasses.asdict(bank.identify(probe, top=2))
        for probe in sorted(folder.glob("*.flac"))
    }


def save_release(folder):
    folder.mkdir(parents=True)
    # The probes are kept, since the synthesiser is free to change.
    soundfile.write(folder / "ana.flac", *Voice.from_seed(1).say())
    soundfile.write(folder / "other-words.flac", *Voice.from_seed(1).say(OTHER_PHRASE))
    soundfile.write(folder / "stranger.flac", *Voice.from_seed(7).say())
    for recipe in RECIPES:
        with SpeakerBank(recipe=make_recipe(recipe, {} if recipe == "paper" else SMALL)) as bank:
            bank.enroll_many(
                {
                    name: [Voice.from_seed(seed).say(take=take) for take in (1, 2)]
                    for name, seed in SPEAKERS.items()
                }
            )
            bank.backup(folder / f"{recipe}.db")
            text = json.dumps(answers(bank, folder), ensure_ascii=False, indent=1)
            (folder / f"{recipe}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    project = tomllib.loads((RELEASES.parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
    save_release(RELEASES / project["project"]["version"])
