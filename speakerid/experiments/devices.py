"""A device in its room: one filter, one room and one noise, through which many recordings pass."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from speakerid.audio import load_audio
from speakerid.errors import ManifestError
from speakerid.experiments.degrade import microphone_gains, pink_noise, room_response
from speakerid.manifest import find_recordings

Samples = NDArray[np.floating]

NOISY_DB = (5.0, 15.0)
"""How far below the recording the noise of a noisy device lies."""
QUIET_DB = (15.0, 35.0)

_FOLDERS = ("responses/rooms", "responses/loudspeakers", "noises")
_MEASURED_CHANCE = 0.75  # of a room, and of a noise
_MEASURED_FILTER_CHANCE = 0.5
_RESPONSE_SECONDS = 0.5  # a recording seldom goes on for longer after its speech


@dataclass(frozen=True)
class Surroundings:
    """Files of measured impulse responses and noises. With none, all devices are simulated."""

    rooms: tuple[Path, ...] = ()
    loudspeakers: tuple[Path, ...] = ()
    noises: tuple[Path, ...] = ()

    @classmethod
    def below(cls, folder: Path) -> Self:
        """Find them in responses/rooms, responses/loudspeakers and noises."""
        found = [find_recordings(folder / name) for name in _FOLDERS if (folder / name).is_dir()]
        if len(found) < len(_FOLDERS) or min(map(len, found)) < 2:
            raise ManifestError(
                f"{folder}: it needs at least two recordings in each of {', '.join(_FOLDERS)}"
            )
        return cls(*(tuple(sorted(files)) for files in found))

    def half(self, *, for_training: bool) -> Self:
        """Return every other file, so that nothing is tested where it was trained."""
        chosen = slice(not for_training, None, 2)
        return type(self)(self.rooms[chosen], self.loudspeakers[chosen], self.noises[chosen])

    def device(self, rng: np.random.Generator, noise_db: tuple[float, float]) -> "Device":
        """Draw a device, each part of which is measured or simulated."""

        def pick(files: tuple[Path, ...], chance: float) -> Path | None:
            return files[rng.integers(len(files))] if files and rng.random() < chance else None

        return Device(
            room=pick(self.rooms, _MEASURED_CHANCE),
            loudspeaker=pick(self.loudspeakers, _MEASURED_FILTER_CHANCE),
            noise=pick(self.noises, _MEASURED_CHANCE),
            snr=rng.uniform(*noise_db),
            seed=int(rng.integers(2**32)),
        )


@dataclass(frozen=True)
class Device:
    """What recordings share when they are made in one place. A part that is None is simulated."""

    room: Path | None
    loudspeaker: Path | None
    """Stands in for a cheap microphone."""
    noise: Path | None
    snr: float
    seed: int

    def record(self, samples: Samples, rate: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """Return mono samples as this device hears them. `rng` picks the stretch of noise."""
        own = np.random.default_rng(self.seed)
        size = fft.next_fast_len(len(samples) + round(2 * _RESPONSE_SECONDS * rate), real=True)
        gains = microphone_gains(size // 2 + 1, own)
        room = _response(self.room, rate) if self.room else room_response(rate, own)
        if self.loudspeaker:
            gains = fft.rfft(_response(self.loudspeaker, rate), size)
        spectrum = fft.rfft(samples, size) * fft.rfft(room, size) * gains
        heard = fft.irfft(spectrum, size)[: len(samples)]
        if self.noise:
            sound = _sound(self.noise, rate)
            noise = sound.take(rng.integers(len(sound)) + np.arange(len(samples)), mode="wrap")
        else:
            noise = pink_noise(len(samples), rate, rng)
        mixed = _level(heard) + 10 ** (-self.snr / 20) * _level(noise)
        return (mixed / (2 * np.abs(mixed).max() or 1)).astype(np.float32)


@lru_cache(64)
def _sound(path: Path, rate: int) -> Samples:
    """Return a file's samples without the digital silence that pads it."""
    samples = load_audio(path, rate=rate).samples
    audible = np.flatnonzero(np.abs(samples) >= 1e-3 * np.abs(samples).max())
    return samples[audible[0] : audible[-1] + 1]


def _response(path: Path, rate: int) -> Samples:
    return _sound(path, rate)[: round(_RESPONSE_SECONDS * rate)]


def _level(samples: Samples) -> Samples:
    return samples / (samples.std() or 1)
