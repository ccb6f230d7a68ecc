"""The layout of a voice model's file, and how version 1 is read as version 2."""

from typing import Any

import numpy as np
from scipy.special import softmax

from speakerid.model_files import ModelFile, nest
from speakerid.voice.systems.base import Arrays

MODEL_FILE = ModelFile("voice model", version=2, earlier_versions=(1,))


def upgraded(settings: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Version 1 had one band, and kept how common each class was inside its calibration."""
    if "bands" in settings:
        return settings, arrays
    band, shares = settings["band"], {}
    if settings["system"] == "default":  # In the others the shares cannot be told from the rest.
        priors = arrays["calibration.biases"]
        shares["shares"] = softmax(priors)
        arrays = arrays | {"calibration.biases": np.zeros_like(priors)}
    return settings | {"bands": [band], "prevalence": None}, nest(str(band), arrays) | shares
