"""Copies of an envelope as other microphones, rooms and noises would have left it.

These work on band powers, so a bank can make them again from what it keeps, without audio.
"""

import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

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
    """Return the envelope's own power, then `count` random copies. They depend on it alone.

    Rooms cost the square of the length, so cut a long envelope into pieces first.
    """
    rng = np.random.default_rng(zlib.crc32(envelope.power.tobytes()))
    power = envelope.power[:, None] * _microphones(conditions, count, envelope.bands, rng)
    in_room = rng.random(count) < _ROOM_CHANCE
    power[:, in_room] = _reverberate(power[:, in_room], conditions.echo_db, rng)
    noisy = rng.random(count) < conditions.noise_chance
    # The noise that the take has already counts towards a copy's.
    wanted = 10 ** (-rng.uniform(*conditions.snr_db, noisy.sum()) / 10)
    lacking = np.maximum(wanted - 10 ** (-envelope.snr / 10), 0)
    power[:, noisy] += _noise(power[:, noisy], lacking, rng)
    return np.concatenate([envelope.power[:, None], power], axis=1)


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


def _reverberate(power: Copies, echo_db: Range, rng: np.random.Generator) -> Copies:
    frames, count, bands = power.shape
    decay = 10 ** (-6 * 0.01 / rng.uniform(*_ROOM_SECONDS, (count, 1)))
    gain = 10 ** (rng.uniform(*echo_db, (count, 1)) / 10)
    # Row t of a room's matrix says how much of each earlier frame still sounds at t.
    lags = np.subtract.outer(np.arange(frames), np.arange(frames))
    responses = np.zeros((count, 2 * frames), np.float32)
    responses[:, :frames] = gain * (1 - decay) * decay ** np.arange(frames).clip(max=_LONGEST_ECHO)
    echo = (responses[:, lags] @ power.transpose(1, 0, 2)).transpose(1, 0, 2)
    # The echo also interferes with the direct sound, partly in a pattern that the room fixes.
    pattern = rng.standard_normal((count, bands), np.float32)
    beating = 0.7 * (pattern + _draw(_tables()[0], power.shape, rng))
    total = power + echo
    return np.maximum(total + np.sqrt(2 * power * echo / _LOOKS[:bands]) * beating, 0.15 * total)


def _noise(power: Copies, share: NDArray[np.float64], rng: np.random.Generator) -> Copies:
    _, count, bands = power.shape
    colour = np.maximum(CENTRES[:bands], 100) ** -rng.uniform(*_NOISE_SLOPE, (count, 1))
    colour *= _ripple(_NOISE_RIPPLE_DB, count, bands, rng)
    level = power.mean(axis=0) @ _WIDTHS[:bands] / (colour @ _WIDTHS[:bands]) * share
    return (colour * level[:, None]).astype(np.float32) * _draw(_tables()[1], power.shape, rng)


def _draw(table: NDArray[np.float32], shape: tuple[int, ...], rng: np.random.Generator) -> Copies:
    """Pick random rows of a table, which is ten times quicker than drawing every value."""
    return table[rng.integers(len(table), size=shape[:2]), : shape[2]]


@cache
def _tables() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return standard normal values, and the flutter of a noise's power around 1 in each band."""
    rng = np.random.default_rng(0)
    flutter = rng.gamma(_LOOKS, 1 / _LOOKS, (_TABLE_FRAMES, WIDE))
    return rng.standard_normal((_TABLE_FRAMES, WIDE), np.float32), flutter.astype(np.float32)
