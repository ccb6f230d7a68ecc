"""Fitting the spotter's two sets of features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import Conditions, with_copies
from speakerid.features.envelope import Envelope
from speakerid.model_files import nest
from speakerid.recogniser.spotter.sounds import Word, as_in_a_stream, fit_sounds, normalised
from speakerid.recogniser.spotter.states import align

_FRAMES_PER_CLASS = 2.5
_MOST_CLASSES = 100
_SPLICED_SCALE = 0.5  # so that spliced cepstra vary within a sound about as `align` expects


def fit_features(
    words: Sequence[Sequence[Envelope]], speech: Sequence[Envelope], anything: Sequence[Envelope]
) -> dict[str, NDArray[Any]]:
    """Return the "judge" and "search" arrays.

    Each of `words` is many people's takes of one word. The judge's filler learns from `speech`,
    and the search's from `anything`, which should hold pauses and noises too.
    """
    classed = [_classed(takes) for takes in words]
    return nest("judge", fit_sounds(normalised, classed, speech)) | nest(
        "search", fit_sounds(as_in_a_stream, classed, anything)
    )


def _classed(takes: Sequence[Envelope]) -> Word:
    """Align the takes, and add a copy of each with another microphone, room and noise."""
    frames = [_SPLICED_SCALE * normalised(take) for take in takes]
    paths = align(frames, _FRAMES_PER_CLASS, _MOST_CLASSES)
    copies = [replace(take, power=with_copies(take, 1, Conditions())[:, 1]) for take in takes]
    return Word([*takes, *copies], np.concatenate(paths * 2))
