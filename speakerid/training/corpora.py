"""Which recordings of the data folder train what. docs/experiments.md describes that folder."""

import zlib
from collections import defaultdict
from pathlib import Path

from speakerid.manifest import Row, read_manifest

# The background never hears these, so that the calibrator learns what new words do to it.
HELD_OUT_WORDS = ("stop", "on", "up", "left", "right")

_REFERENCE_PEOPLE = 40
_TAKES_EACH = 3
# One in so many people. More of the same kind make the background no better.
_BACKGROUND_STEPS = {"commands": 3, "ocean": 1, "libri": 1}


def training_rows(data: Path) -> dict[str, list[Row]]:
    """Return the rows of the training folder, by corpus."""
    rows = defaultdict(list)
    for row in read_manifest(data / "training"):
        rows[row.path.relative_to((data / "training").absolute()).parts[0]].append(row)
    return rows


def background_rows(data: Path) -> list[Row]:
    """Return what the shipped background is trained on."""
    talkers = defaultdict(list)
    for corpus, rows in training_rows(data).items():
        for row in rows:
            if _in_background(corpus, row) and row.phrase not in HELD_OUT_WORDS:
                talkers[row.speaker, row.phrase].append(row)
    return [row for rows in talkers.values() for row in rows[:_TAKES_EACH]]


def reference_rows(data: Path) -> list[Row]:
    """Return one take of each held-out word from each of some people who train nothing."""
    takes: dict[str | None, dict[str, Row]] = {word: {} for word in HELD_OUT_WORDS}
    for row in training_rows(data)["commands"]:
        if row.phrase in takes and not _in_background("commands", row):
            takes[row.phrase].setdefault(row.speaker, row)
    return [row for own in takes.values() for row in [*own.values()][:_REFERENCE_PEOPLE]]


def _in_background(corpus: str, row: Row) -> bool:
    step = _BACKGROUND_STEPS.get(corpus)
    return step is not None and zlib.crc32(row.speaker.encode()) % step == 0
