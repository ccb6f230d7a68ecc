"""A stored take as its users see it."""

import hashlib

from speakerid.errors import EnrolmentError, UnknownTakeError
from speakerid.features.endpoints import HOP, RATE
from speakerid.recipes.base import Recipe
from speakerid.results import Take
from speakerid.store.blobs import unpack
from speakerid.store.tables import unknown_speaker

_ID_DIGITS = 12


def take_id(features: bytes) -> str:
    """Name a take by its content, which no refit, export or migration changes."""
    return hashlib.sha256(features).hexdigest()[:_ID_DIGITS]


def describe_take(features: bytes, recipe: Recipe) -> Take:
    """Return what the stored arrays show of a take. Not every recipe keeps every measure."""
    arrays = unpack(features)
    seconds = None
    if "active" in arrays:
        seconds = int(arrays["active"].sum()) * HOP / RATE
    elif "frames" in arrays and (hop := getattr(recipe, "hop", None)):
        seconds = len(arrays["frames"]) * hop / RATE
    snr = round(float(arrays["snr"]), 1) if "snr" in arrays else None
    return Take(take_id(features), seconds, snr)


def without_take(held: list[bytes], unwanted: str, name: str) -> list[bytes]:
    """Return a speaker's takes less the one with this id."""
    if not held:
        raise unknown_speaker(name)
    kept = [features for features in held if take_id(features) != unwanted]
    if len(kept) == len(held):
        raise UnknownTakeError(f"{name!r} has no take with the id {unwanted!r}")
    if not kept:
        raise EnrolmentError(
            f"that is the only take of {name!r}; add another first, or remove the speaker"
        )
    return kept
