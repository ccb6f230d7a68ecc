"""What a speaker's own takes show, before there is anyone to compare them with."""

from typing import NamedTuple

import numpy as np

from speakerid.recipes.passphrase.general import Scale
from speakerid.recipes.passphrase.views import Reading, Speaker, View
from speakerid.recogniser.back_end.vectors import fisher
from speakerid.recogniser.spotter.wording import Sketches, likeness

_HALVED_PIECES = 5
_VOICE_ALONE = 0.3  # of `Scale.high`: what a voice gives between the halves of a phrase
_NOISY_DB = (20, 35)  # Above these, what two halves share can only be the voice.
_CLEAN_REPEATS = 0.8  # `likeness`, between one person's takes in a quiet room
_REPEATED = 0.58  # One person's repeats lie above this, and most other words below.
_FEW_FRAMES, _LONGEST_PHRASE = 200, 600


class Traits(NamedTuple):
    """What the background's view shows of one speaker's takes."""

    offset: float
    log_length: float
    """Of their mean vector, which is shorter where they differ."""
    steadiness: float
    """The mean score between two of their pieces, or 0 if there is only one."""
    free_words: float
    """1 if they hold more words than an impostor might say."""
    noise: float
    """From 0 for a quiet room to 1."""
    ambience: float
    """What the start of the phrase shares with its end, such as a ticking clock."""
    discord: float
    """How little the takes of a phrase follow each other in time. Stray sounds raise it."""


def measure_traits(
    view: View,
    scale: Scale,
    pieces: Speaker,
    reading: Reading,
    sketches: Sketches,
    *,
    free_words: bool,
) -> Traits:
    """Measure a speaker, given the `reading` of all their pieces."""
    square, count = reading.vector @ reading.vector + 1e-12, len(pieces)
    # The mean cosine between two pieces, or 0 if there is only one.
    repeatability = (count * square / (reading.square + 1e-12) - 1) / max(count - 1, 1)
    noise = float(np.interp(np.mean([piece.snr for piece in pieces]), _NOISY_DB, (1, 0)))
    shared = _between_halves(view, pieces[:_HALVED_PIECES]) / scale.high if noise else 0
    return Traits(
        offset=reading.offset - scale.offset,
        log_length=float(np.log(square)) / 2,
        steadiness=float(fisher(repeatability)),
        free_words=free_words,
        noise=noise,
        ambience=noise * max(shared - _VOICE_ALONE, 0),
        discord=0 if free_words else max(_CLEAN_REPEATS - _agreement(sketches), 0),
    )


def hold_one_phrase(takes: Speaker, sketches: Sketches) -> bool:
    """Say whether takes hold so few different words that an impostor might say them all."""
    frames = [int(take.active.sum()) for take in takes]
    if sum(frames) <= _FEW_FRAMES:
        return True
    return len(takes) > 1 and max(frames) <= _LONGEST_PHRASE and _agreement(sketches) >= _REPEATED


def _agreement(sketches: Sketches) -> float:
    pairs = likeness(sketches, sketches)[np.triu_indices(len(sketches), 1)]
    return float(pairs.mean()) if len(pairs) else 1.0


def _between_halves(view: View, pieces: Speaker) -> float:
    """Halves have few sounds of speech in common, but they share whatever else can be heard."""
    firsts, seconds = zip(*(piece.halves() for piece in pieces), strict=True)
    return float(fisher(view.probe(firsts).vector @ view.probe(seconds).vector))
