"""The reference set: filter banks of real voices, on which any network's scale can be measured.

The takes come in groups. The people of a group share their words, room, microphone and noise, as
the members of a household and their impostors do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from speakerid.features.spectra import Frames
from speakerid.model_files import ModelFile

PATH = Path(__file__).with_name("reference.safetensors")

CREDIT = (
    "Made from Speech Commands (Pete Warden, Google), LibriSpeech (Panayotov, Chen, Povey and "
    "Khudanpur) and speechocean762 (Zhang and others), all CC BY 4.0, with rooms from Conner's "
    "Impulse Response Library (MIT) and noises from ESC-10 (Karol Piczak, CC BY 3.0)."
)

_FILE = ModelFile("reference set", 1, max_bytes=10_000_000)
# A byte holds 0.5 dB steps up from the log's floor. Steps of 1.5 dB would cost CAM++ a cosine of
# 0.95, and these cost 0.996.
_STEP = np.float32(0.05 * np.log(10))
_FLOOR = np.log(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Reference:
    """Each field has an entry for each take."""

    frames: Sequence[Frames]
    quality: NDArray[np.float32]
    """The fields of `Quality`."""
    speaker: NDArray[np.int16]
    group: NDArray[np.int16]

    @classmethod
    def load(cls, path: Path = PATH) -> Self:
        _, arrays = _FILE.read(path)
        frames = np.split(arrays["levels"] * _STEP + _FLOOR, np.cumsum(arrays["lengths"])[:-1])
        return cls(frames, arrays["quality"], arrays["speaker"], arrays["group"])

    def save(self, path: Path) -> None:
        levels = np.rint((np.concatenate(self.frames) - _FLOOR) / _STEP)
        arrays = {
            "levels": levels.clip(0, 255).astype(np.uint8),
            "lengths": np.array([len(frames) for frames in self.frames], np.int32),
            "quality": self.quality,
            "speaker": self.speaker,
            "group": self.group,
        }
        _FILE.write(path, {"credit": CREDIT}, arrays)
