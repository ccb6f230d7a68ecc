"""Copies of an envelope as other microphones, rooms and noises would have left it.

These work on band powers, so a bank can make them again from what it keeps, without audio.
"""

import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerid.features._scans import add_echo
from speakerid.features.envelope import CENTRES, WIDE, Envelope

Copies = NDArray[np.float32]
"""Band powers of shape (frames, copies, bands)."""

_WIDTHS = np.gradient(CENTRES)
# Roughly how many independent values a band's power is the mean of.
_LOOKS = np.maximum(_WIDTHS / 40, 1.5)
_ORDERS = np.arange(1, 25)
_RIPPLES = np.cos(np.pi * np.outer(_ORDERS, np.linspace(0, 1, WIDE))) / _ORDERS[:, None] ** 0.65

_ROOM_CHANCE = 0.65
_ROOM_SECONDS = (0.15, 0.7)
_LEAST_AFTER_BEATING = 0.15
_LONGEST_ECHO = 50  # frames; a tail stops decaying there, before it would slow the arithmetic
_NOISE_SLOPE = (0.0, 1.6)  # 0 is white, 1 pink and 2 brown
_NOISE_RIPPLE_DB = 2.0
_TABLE_FRAMES = 4096

Range = tuple[float, float]


@dataclass(frozen=True)
class Conditions:
    """The ranges from which each copy's microphone, room and noise are drawn."""

    noise_chance: float = 0.7
    snr_db: Range = (8, 35)
    ripple_db: Range = (3, 3)
    echo_db: Range = (-16, -3)
    """The reverberation's level over the direct sound."""
    low_cut_hz: Range = (1, 1)
    high_cut_hz: Range = (1e5, 1e5)


def with_copies(envelope: Envelope, count: int, conditions: Conditions) -> Copies:
    """Return the envelope's own power, then `count` random copies. They depend on it alone."""
    rng = np.random.default_rng(zlib.crc32(envelope.power.tobytes()))
    gains = _microphones(conditions, count, envelope.bands, rng)
    # Each copy lies in one piece while it is worked on.
    power = np.empty((1 + count, *envelope.power.shape), np.float32)
    power[0] = envelope.power
    copies = np.multiply(envelope.power, gains[:, None], out=power[1:])
    _reverberate(copies, np.flatnonzero(rng.random(count) < _ROOM_CHANCE), conditions.echo_db, rng)
    noisy = np.flatnonzero(rng.random(count) < conditions.noise_chance)
    # The noise that the take has already counts towards a copy's.
    wanted = 10 ** (-rng.uniform(*conditions.snr_db, len(noisy)) / 10)
    _add_noise(copies, noisy, np.maximum(wanted - 10 ** (-envelope.snr / 10), 0), rng)
    return power.transpose(1, 0, 2)


def _microphones(
    conditions: Conditions, count: int, bands: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Return power gains of shape (count, bands): a ripple between two band edges."""
    low, high = (
        np.exp(rng.uniform(np.log(least), np.log(most), (count, 1)))
        for least, most in (conditions.low_cut_hz, conditions.high_cut_hz)
    )
    edges = (1 + (low / CENTRES[:bands]) ** 4) * (1 + (CENTRES[:bands] / high) ** 8)
    ripple = _ripple(rng.uniform(*conditions.ripple_db, (count, 1)), count, bands, rng)
    return (ripple / edges).astype(np.float32)


def _ripple(decibels: ArrayLike, count: int, bands: int, rng: np.random.Generator) -> Copies:
    """Return smooth random gains of shape (count, bands)."""
    curves = rng.standard_normal((count, len(_RIPPLES))) @ _RIPPLES[:, :bands]
    return (10 ** (np.multiply(decibels, curves) / 10)).astype(np.float32)


def _reverberate(
    copies: NDArray[np.float32], chosen: NDArray[np.intp], echo_db: Range, rng: np.random.Generator
) -> None:
    count, (_, frames, bands) = len(chosen), copies.shape
    decays = 10 ** (-6 * 0.01 / rng.uniform(*_ROOM_SECONDS, count))
    strengths = 10 ** (rng.uniform(*echo_db, count) / 10) * (1 - decays)
    # The echo also interferes with the direct sound, partly in a pattern that the room fixes.
    patterns = rng.standard_normal((count, 1, bands), np.float32)
    beatings = _draw(_tables()[0], count, frames, bands, rng)
    beatings += patterns
    beatings *= 0.7
    for copy, decay, strength, beating in zip(chosen, decays, strengths, beatings, strict=True):
        add_echo(
            copies[copy],
            decay,
            strength,
            _LONGEST_ECHO,
            beating,
            _LOOKS[:bands],
            _LEAST_AFTER_BEATING,
        )


def _add_noise(
    copies: NDArray[np.float32],
    chosen: NDArray[np.intp],
    shares: NDArray[np.float64],
    rng: np.random.Generator,
) -> None:
    count, (_, frames, bands) = len(chosen), copies.shape
    colours = np.maximum(CENTRES[:bands], 100) ** -rng.uniform(*_NOISE_SLOPE, (count, 1))
    colours *= _ripple(_NOISE_RIPPLE_DB, count, bands, rng)
    speech = (copies @ _WIDTHS[:bands]).sum(axis=1)[chosen] / frames
    colours *= (speech / (colours @ _WIDTHS[:bands]) * shares)[:, None]
    noises = _draw(_tables()[1], count, frames, bands, rng)
    noises *= colours[:, None].astype(np.float32)
    for copy, noise in zip(chosen, noises, strict=True):
        copies[copy] += noise


def _draw(
    table: NDArray[np.float32], count: int, frames: int, bands: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Pick random rows of a table, which is ten times quicker than drawing every value."""
    rows = rng.integers(len(table), size=(frames, count)).T
    return np.ascontiguousarray(table.take(rows, axis=0)[..., :bands])


@cache
def _tables() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return standard normal values, and the flutter of a noise's power around 1 in each band."""
    rng = np.random.default_rng(0)
    flutter = rng.gamma(_LOOKS, 1 / _LOOKS, (_TABLE_FRAMES, WIDE))
    return rng.standard_normal((_TABLE_FRAMES, WIDE), np.float32), flutter.astype(np.float32)
