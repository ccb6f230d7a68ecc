"""Offline pass-phrase speaker recognition."""

from importlib import import_module
from typing import TYPE_CHECKING

from speakerid.errors import (
    AudioError,
    BankError,
    EnrolmentError,
    ManifestError,
    MissingExtraError,
    ModelError,
    SettingsError,
    SpeakerExistsError,
    SpeakerIdError,
    UnknownSpeakerError,
    UnknownTakeError,
)
from speakerid.results import (
    Candidate,
    Enrolment,
    Event,
    Identification,
    Take,
    TakeFeedback,
    Verification,
)

if TYPE_CHECKING:
    from speakerid.bank import SpeakerBank
    from speakerid.embedding import embed

__all__ = [
    "AudioError",
    "BankError",
    "Candidate",
    "Enrolment",
    "EnrolmentError",
    "Event",
    "Identification",
    "ManifestError",
    "MissingExtraError",
    "ModelError",
    "SettingsError",
    "SpeakerBank",
    "SpeakerExistsError",
    "SpeakerIdError",
    "Take",
    "TakeFeedback",
    "UnknownSpeakerError",
    "UnknownTakeError",
    "Verification",
    "embed",
]


def __getattr__(name: str) -> object:
    """Import these, and NumPy with them, only for those who use them."""
    modules = {"SpeakerBank": "bank", "embed": "embedding"}
    if name not in modules:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{modules[name]}"), name)
