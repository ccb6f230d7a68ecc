"""Offline pass-phrase speaker recognition."""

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
]


def __getattr__(name: str) -> "type[SpeakerBank]":
    """Import the bank, and NumPy with it, only for those who use it."""
    if name != "SpeakerBank":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from speakerid.bank import SpeakerBank

    return SpeakerBank
