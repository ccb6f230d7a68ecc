"""Training a background model on a corpus of any size.

The mixtures come from a bounded sample of the speakers. The nuisance
directions are sums over everyone, so the audio streams through the workers in chunks.
"""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.audio import load_audio
from speakerid.errors import AudioError, ModelError
from speakerid.executor import Executor
from speakerid.features.augmentation import with_copies
from speakerid.features.endpoints import find_speech
from speakerid.features.envelope import Envelope, envelope_arrays
from speakerid.manifest import Row
from speakerid.model_files import Arrays, nest, section
from speakerid.progress import Progress
from speakerid.recipes.passphrase import FreeSpeechRecipe, PassphraseRecipe
from speakerid.recipes.passphrase.background import shipped_background, with_scales
from speakerid.recipes.passphrase.views import BAND_NAMES, GENERAL
from speakerid.recogniser.back_end.nap import Nuisance, differences, fit_space
from speakerid.recogniser.back_end.vectors import Vectors
from speakerid.recogniser.extractors.supervector import Extractor

LEAST_PEOPLE = 20

_COMPONENTS = 64
_COPIES = 3
_RANK = 160
_PHRASE_WEIGHT = 2.0  # as in `Nuisance`, for the differences between phrases
_LEAST_SAYERS = 5  # of a phrase whose mean is to be more than their voices
_SAMPLE_TAKES = 2000
_TAKES_EACH = 8  # of one speaker and phrase
_CHUNK_TAKES = 200

Chunk = list[list[Row]]
"""The rows of several talkers."""


class Talker(NamedTuple):
    """One person saying one phrase, or anything."""

    name: str
    phrase: str | None
    takes: list[Envelope]


@dataclass(frozen=True)
class Background:
    """A trained background, and an account of where its parts came from."""

    arrays: dict[str, NDArray[Any]]
    speakers: int
    recordings: int
    skipped: list[str]
    """Each recording that was left out, with the cause."""
    borrowed: list[str]
    """The bands that this corpus could not give, which are the shipped background's."""


def train_background(rows: Sequence[Row], *, executor: Executor, progress: Progress) -> Background:
    """Train on speakers who will not be enrolled. The workers do not affect the result."""
    chunks = _chunks(rows)
    sample: list[Talker] = []
    skipped: list[str] = []
    totals = dict.fromkeys(BAND_NAMES, 0)
    names = set()
    for done, (talkers, problems) in enumerate(executor.map(_read, chunks), 1):
        skipped += problems
        names |= {talker.name for talker in talkers}
        for bands in totals:
            totals[bands] += len(_carrying(bands, talkers))
        if sum(len(talker.takes) for talker in sample) < _SAMPLE_TAKES:
            sample += talkers
        progress("Reading recordings", done, len(chunks))
    if len(names) < LEAST_PEOPLE:
        raise ModelError(
            f"a background needs speech from at least {LEAST_PEOPLE} people; found {len(names)}"
            + (f" ({len(skipped):,} recordings were left out; {skipped[0]})" if skipped else "")
        )

    arrays: dict[str, NDArray[Any]] = {}
    borrowed = []
    for bands, name in BAND_NAMES.items():
        if len(talkers := _carrying(bands, sample)) < LEAST_PEOPLE:
            borrowed.append(name)
            arrays |= nest(name, section(name, shipped_background()))
            continue
        progress(f"Learning the {name} band", 0, 1)
        share = len(talkers) / totals[bands]
        arrays |= nest(name, _train_band(bands, talkers, share, chunks, executor))
        progress(f"Learning the {name} band", 1, 1)
    used = sum(len(own) for chunk in chunks for own in chunk) - len(skipped)
    return Background(with_scales(arrays), len(names), used, skipped, borrowed)


def _train_band(
    bands: int, sample: list[Talker], share: float, chunks: list[Chunk], executor: Executor
) -> dict[str, NDArray[Any]]:
    """`share` is the part of the corpus that the sample is."""
    speakers = [talker.takes for talker in sample]
    arrays, vectors = GENERAL.fit_extractor(speakers, components=_COMPONENTS, copies=_COPIES)
    rows = np.concatenate(vectors).reshape(-1, vectors[0].shape[2])
    arrays["centre"] = centre = rows.mean(axis=0)
    takes = [take for own in speakers for take in own]
    scales = GENERAL.nuisance.scales(
        speakers=len(speakers) / share, takes=len(takes) / share, copies=_COPIES
    )
    phrases = _phrase_differences(sample, vectors, centre)

    def covariance_times(factor: Vectors) -> Vectors:
        parts = executor.map(partial(_covariance_times, bands, arrays, scales, factor), chunks)
        return sum(parts, factor @ phrases.T @ phrases)

    space = fit_space(centre, rows.var(axis=0).mean(), covariance_times, _RANK)
    return nest("voice", arrays | space)


def _phrase_differences(sample: list[Talker], vectors: list[Vectors], centre: Vectors) -> Vectors:
    """Return rows like those of `differences`, for what the words put in a vector."""
    sayers = defaultdict(list)
    for talker, own in zip(sample, vectors, strict=True):
        sayers[talker.phrase].append(own.mean(axis=(0, 1)))
    means = [np.mean(own, 0) for key, own in sayers.items() if key and len(own) >= _LEAST_SAYERS]
    rows = np.array(means, np.float32).reshape(-1, len(centre)) - centre
    return rows * np.float32((_PHRASE_WEIGHT / max(len(rows), 1)) ** 0.5)


def _covariance_times(
    bands: int, arrays: Arrays, scales: Nuisance, factor: Vectors, chunk: Chunk
) -> Vectors:
    """Multiply by this chunk's part of the nuisance covariance."""
    extract = Extractor(arrays)
    speakers = [
        np.array(
            [extract(with_copies(t, _COPIES, GENERAL.trained_in), t.active).vectors for t in takes]
        )
        for _, _, takes in _carrying(bands, _read(chunk)[0])
    ]
    if not speakers:
        return np.zeros_like(factor)
    rows = differences(speakers, arrays["centre"], scales)
    return factor @ rows.T @ rows


def _chunks(rows: Sequence[Row]) -> list[Chunk]:
    """Group rows by speaker and phrase, in a shuffled order so that any start is a fair sample."""
    talkers = defaultdict(list)
    for row in rows:
        talkers[row.speaker, row.phrase or ""].append(row)
    chunks: list[Chunk] = [[]]
    for talker in sorted(talkers, key=lambda talker: (zlib.crc32(talker[0].encode()), talker)):
        if sum(map(len, chunks[-1])) >= _CHUNK_TAKES:
            chunks.append([])
        chunks[-1].append(talkers[talker][:_TAKES_EACH])
    return chunks


def _read(chunk: Chunk) -> tuple[list[Talker], list[str]]:
    """Return the chunk's talkers, and what is wrong with each recording that is left out."""
    talkers, problems = [], []
    for rows in chunk:
        takes = []
        piece_frames = (PassphraseRecipe if rows[0].phrase else FreeSpeechRecipe).piece_frames
        for row in rows:
            try:
                speech = find_speech(load_audio(row.path))
                if speech.problem:
                    raise AudioError(f"{row.path}: {speech.problem}")
                takes += Envelope.from_arrays(envelope_arrays(speech)).pieces(piece_frames)
            except AudioError as error:
                problems.append(str(error))
        if takes:
            talkers.append(Talker(rows[0].speaker, rows[0].phrase, takes[:_TAKES_EACH]))
    return talkers, problems


def _carrying(bands: int, talkers: Sequence[Talker]) -> list[Talker]:
    """Return the talkers all of whose takes carry these bands, with no others."""
    return [
        talker._replace(takes=[take.within(bands) for take in talker.takes])
        for talker in talkers
        if all(take.bands >= bands for take in talker.takes)
    ]
