"""The command that prints the figures of docs/listening.md."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from speakerid import SpeakerBank
from speakerid.experiments.spotting.families import measure_family
from speakerid.experiments.spotting.recordings import measure_scenes, measure_words
from speakerid.experiments.spotting.streams import measure_household
from speakerid.experiments.spotting.talkers import SOURCES, UNRELATED, Corpora, Talker, draw
from speakerid.experiments.spotting.tally import Tally

_PARTS = ("words", "scenes", "families", "streams")
_WORD_TALKERS = 200
_SCENE_TALKERS = 20
_HOUSEHOLD = 5
_FAMILIES = 4
_SEED = 1  # Training draws with 0.

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("data", type=_FOLDER)
@click.argument("held_out", type=_FOLDER)
@click.option("--part", "parts", type=click.Choice(_PARTS), multiple=True, default=_PARTS)
@click.option("--hours", default=0.7, help="Of streams for each corpus, shared by its households.")
def main(data: Path, held_out: Path, parts: tuple[str, ...], hours: float) -> None:
    """Measure on each corpus in DATA with the model in HELD_OUT that never saw it."""
    corpora, by_corpus = Corpora(data), defaultdict(list)
    for talker in corpora.talkers(_SEED):
        by_corpus[talker.corpus].append(talker)
    for part in parts:
        tally, rng = Tally(), np.random.default_rng(_SEED)
        for corpus, talkers in by_corpus.items():
            background = held_out / f"without-{SOURCES[corpus]}.safetensors"
            if part in ("words", "scenes"):
                with SpeakerBank(background=background) as bank:
                    _measure_talkers(part, bank, talkers, corpora, rng, tally)
                continue
            for members in _households(talkers, rng, share_phrase=part == "families"):
                with SpeakerBank(background=background) as bank:
                    if part == "families":
                        measure_family(bank, members, corpora, rng, tally)
                    else:
                        seconds = 3600 * hours / _FAMILIES
                        measure_household(bank, members, corpora, seconds, rng, tally)
        click.echo(f"{tally.table()}\n")


def _measure_talkers(
    part: str,
    bank: SpeakerBank,
    talkers: list[Talker],
    corpora: Corpora,
    rng: np.random.Generator,
    tally: Tally,
) -> None:
    if part == "words":
        for talker in draw(talkers, _WORD_TALKERS, rng):
            measure_words(bank, talker, tally)
    else:
        chatty = [one for one in talkers if one.probes[UNRELATED] and " " not in one.phrase]
        for talker in draw(chatty, _SCENE_TALKERS, rng):
            measure_scenes(bank, talker, corpora, rng, tally)


def _households(
    talkers: list[Talker], rng: np.random.Generator, *, share_phrase: bool
) -> Iterator[list[Talker]]:
    """Yield draws of different people, who may have to share a phrase."""
    count = 0
    while count < _FAMILIES:
        drawn = draw(talkers, len(talkers), rng)
        able = {t.speaker: t for t in drawn if t.phrase == drawn[0].phrase or not share_phrase}
        if len(able) >= _HOUSEHOLD:
            count += 1
            yield list(able.values())[:_HOUSEHOLD]


if __name__ == "__main__":
    main()
