"""Voice-disorder classifiers for sustained vowels. They are research tools, not a diagnosis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from speakerid.voice.batch import read_vowels
    from speakerid.voice.classifier import VoiceClassifier
    from speakerid.voice.measures import Measures, measure
    from speakerid.voice.sheet import read_sheet
    from speakerid.voice.surroundings import read_surroundings
    from speakerid.voice.verdict import Verdict

__all__ = [
    "Measures",
    "Verdict",
    "VoiceClassifier",
    "measure",
    "read_sheet",
    "read_surroundings",
    "read_vowels",
]

# Imported on first use, so that measuring a vowel does not wait for scikit-learn.
_MODULES = {
    "Measures": "measures",
    "Verdict": "verdict",
    "VoiceClassifier": "classifier",
    "measure": "measures",
    "read_sheet": "sheet",
    "read_surroundings": "surroundings",
    "read_vowels": "batch",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
