"""Whether features that come from outside are ones that a bank's recipe could have made.

A bank learns from its takes, so one bad take could spoil everyone's voiceprints, or make every
later refit fail. A checksum does not prevent that, since anyone can write one.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from speakerid.audio.limits import MAX_SECONDS
from speakerid.features.endpoints import HOP, RATE
from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.network.network import EMBEDDING, QUALITY, Network, without_embedding
from speakerid.network.takes import Quality
from speakerid.recipes import describe_recipe
from speakerid.recipes.base import Arrays, Model, Recipe, Takes

# The bounds are wide: they must hold for whatever any release has stored.
_LEAST_ACTIVE_FRAMES = 15
_SNR_DB = (-100, 200)
_PITCH_HZ = (40, 1000)
_MEAN_POWER = (0.01, 2)  # It is 1, less whatever a peak lost to the one byte that stores it.
_LARGEST_EMBEDDING = 1e12  # Its square must fit in float32.
_PAPER_BANDS_HZ = (2000, 4000, 5500, 8000)
_LOG_ENERGY_SPAN = 50  # nats, from the floor to a frame at full scale
_PAPER_FEATURE_SETTINGS = (
    "frame_length",
    "hop",
    "preemphasis",
    "n_filters",
    "n_cepstra",
    "lifter",
    "cms",
    "delta_width",
)


def feature_settings(recipe: Recipe) -> dict[str, Any]:
    """Return the settings that shape features. Of a recipe of your own, that may be any."""
    name, settings = describe_recipe(recipe)
    shaping = _KNOWN_RECIPES[name][0] if name in _KNOWN_RECIPES else settings
    return {key: settings[key] for key in shaping}


def check_takes(takes: Takes, recipe: Recipe, network: Network | None, model: Model) -> None:
    """Raise ValueError, with the cause, unless these could be one speaker's takes."""
    name, settings = describe_recipe(recipe)
    for take in takes:
        _check_finite(take)
        if network:
            _check_embedding(take, network)
        if name in _KNOWN_RECIPES:
            _KNOWN_RECIPES[name][1](without_embedding(take) if network else take, settings)
    try:
        _rehearse(takes, model)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"the recipe cannot model them ({error!r})") from error


def _rehearse(takes: Takes, model: Model) -> None:
    """Make the speaker's voiceprint, and score one of their takes against it."""
    voiceprint = model.voiceprint(takes)
    gallery = model.gallery(voiceprint.key[None], lambda _: voiceprint.detail)
    _check_finite({"score": gallery.compare(takes[0], top=1, claimed=0).voice})


def _check_envelope(take: Arrays, _: dict[str, Any]) -> None:
    _check_layout(
        take, levels=(np.uint8, 2), active=(np.bool_, 1), snr=(np.float32, 0), pitch=(np.float32, 0)
    )
    frames, bands = take["levels"].shape
    if bands not in (NARROW, WIDE) or len(take["active"]) != frames:
        raise ValueError(f"levels must have {NARROW} or {WIDE} bands, and as many frames as active")
    _check_range("the number of frames", frames, _LEAST_ACTIVE_FRAMES, MAX_SECONDS * RATE // HOP)
    _check_range("active", take["active"].view(np.uint8).max(), 0, 1)
    _check_range("the number of active frames", take["active"].sum(), _LEAST_ACTIVE_FRAMES, frames)
    _check_range("snr", take["snr"], *_SNR_DB)
    _check_range("pitch", take["pitch"], *_PITCH_HZ)
    envelope = Envelope.from_arrays(take)
    _check_range("the mean power", envelope.power[envelope.active].mean(), *_MEAN_POWER)


def _check_embedding(take: Arrays, network: Network) -> None:
    for name, size in {EMBEDDING: len(network.scale.centre), QUALITY: len(Quality._fields)}.items():
        if name not in take or take[name].dtype != np.float32 or take[name].shape != (size,):
            raise ValueError(f"{name} must be {size} numbers in float32")
    _check_range("the size of an embedding", np.abs(take[EMBEDDING]).max(), 0, _LARGEST_EMBEDDING)
    seconds, snr, narrow = take[QUALITY]
    _check_range("seconds", seconds, 0, MAX_SECONDS)
    _check_range("snr", snr, *_SNR_DB)
    if narrow != (np.shape(take.get("levels", 0))[-1:] == (NARROW,)):
        raise ValueError("the embedding's band must be that of the levels")


def _check_cepstra(take: Arrays, settings: dict[str, Any]) -> None:
    _check_layout(take, frames=(np.float32, 2), band=(np.int32, 0))
    frames, width = take["frames"].shape
    if width != (expected := 2 * settings["n_cepstra"] + 1):
        raise ValueError(f"frames must have {expected} columns; got {width}")
    if take["band"] not in _PAPER_BANDS_HZ:
        raise ValueError(f"band must be one of {_PAPER_BANDS_HZ}; got {take['band']}")
    most = MAX_SECONDS * RATE // settings["hop"]
    _check_range("the number of frames", frames, settings["n_states"], most)
    largest = _LOG_ENERGY_SPAN * math.sqrt(settings["n_filters"]) * (1 + settings["lifter"] / 2)
    _check_range("the size of a coefficient", np.abs(take["frames"]).max(), 0, largest)


_KNOWN_RECIPES: dict[str, tuple[tuple[str, ...], Callable[[Arrays, dict[str, Any]], None]]] = {
    "passphrase": ((), _check_envelope),
    "free-speech": ((), _check_envelope),
    "paper": (_PAPER_FEATURE_SETTINGS, _check_cepstra),
}
"""For each recipe, the settings that shape its features, and the check of one take."""


def _check_layout(take: Arrays, **layout: tuple[DTypeLike, int]) -> None:
    if take.keys() != layout.keys():
        raise ValueError(f"a take must have the arrays {', '.join(layout)}")
    for name, (dtype, dimensions) in layout.items():
        array = take[name]
        if array.dtype != dtype or array.ndim != dimensions:
            raise ValueError(
                f"{name} must be {np.dtype(dtype)} in {dimensions} dimensions; "
                f"got {array.dtype} of shape {array.shape}"
            )


def _check_finite(arrays: Arrays) -> None:
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"{name!r} holds NaN or infinity")


def _check_range(what: str, value: Any, least: float, most: float) -> None:
    if not least <= value <= most:
        raise ValueError(f"{what} must be from {least:g} to {most:g}; got {value:g}")
