"""The background model's file: what the default recipes know before anyone enrols."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.features.envelope import Envelope
from speakerid.model_files import Arrays, ModelFile, digest, nest, section
from speakerid.recipes.passphrase.general import general_view, measure_scale
from speakerid.recipes.passphrase.views import BAND_NAMES
from speakerid.recogniser.extractors.supervector import ShiftTuning
from speakerid.recogniser.front_end.frames import FrameTuning

BACKGROUND_FILE = ModelFile("background model", version=2, earlier_versions=(1,))
REFERENCE_FILE = ModelFile("reference set", version=1)
SHIPPED = Path(__file__).with_name("background.safetensors")
REFERENCE = Path(__file__).with_name("reference.safetensors")

_SHIPPED_IN_FORMAT_1 = "565352b86e10effbb0b0871c3c5d13d570a74519c70b2e3d6b383bb6543aefc9"
# What every background of format 1 was trained with.
_FORMAT_1_TUNING = {
    "frame_tuning": np.array(FrameTuning(least_kept=1, root=1e-6, cms=0, loudness_power=0), float),
    "shift_tuning": np.array(ShiftTuning(3, offset_gain=0.6, offset_limit=1e6, size_power=0.5)),
}


def load_background(path: Path) -> Arrays:
    """Return the arrays of a file that `speakerid background` wrote, or raise ModelError."""
    return upgrade_background(BACKGROUND_FILE.read(path)[1])


def shipped_background() -> Arrays:
    """Return the background that comes with the package."""
    return BACKGROUND_FILE.read(SHIPPED)[1]


def upgrade_background(arrays: Arrays) -> Arrays:
    """Return a background in today's format. The one that was shipped gives way to today's."""
    if "tail" not in arrays:
        return arrays
    if digest("", arrays) == _SHIPPED_IN_FORMAT_1:
        return shipped_background()
    kept = {key: array for key, array in arrays.items() if ".voice." in key}
    for name in BAND_NAMES.values():
        kept |= nest(f"{name}.voice", _FORMAT_1_TUNING)
    return with_scales(kept)


def with_scales(arrays: Arrays) -> dict[str, NDArray[Any]]:
    """Measure a background on the shipped reference set, so that one calibrator suits them all."""
    contents, stored = REFERENCE_FILE.read(REFERENCE)
    phrases = defaultdict(list)
    for number, phrase in enumerate(contents["phrases"]):
        phrases[phrase].append(Envelope.from_arrays(section(str(number), stored)))
    scaled = dict(arrays)
    for bands, name in BAND_NAMES.items():
        view = general_view(section(f"{name}.voice", arrays), bands)
        scaled[f"{name}.scale"] = np.array(measure_scale(view, [*phrases.values()]))
    return scaled
