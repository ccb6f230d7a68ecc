"""Every error that speakerid raises for bad input. Messages name the cause."""

from typing import Self


class SpeakerIdError(Exception):
    """The base of all errors that a caller can act on."""


class AudioError(SpeakerIdError):
    """A recording cannot be read, or is past a limit."""


class ManifestError(SpeakerIdError):
    """A manifest, label sheet or spec is malformed, or names files that are missing."""


class SettingsError(SpeakerIdError):
    """An argument or setting is unknown or out of range."""


class BankError(SpeakerIdError):
    """A bank cannot be opened, read or written."""


class UnknownSpeakerError(SpeakerIdError):
    """Nobody of that name is enrolled."""


class UnknownTakeError(SpeakerIdError):
    """The speaker has no take with that id."""


class SpeakerExistsError(SpeakerIdError):
    """The name is taken, and the caller did not ask to add to it or replace it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}"


class EnrolmentError(SpeakerIdError):
    """A speaker has no take that can be enrolled, a replacement cannot be read, or a take is
    their last and so cannot be removed."""


class ModelError(SpeakerIdError):
    """A background or voice model cannot be trained from this data, or loaded from this file."""


class MissingExtraError(SpeakerIdError):
    """A feature needs an optional dependency that is not installed."""

    @classmethod
    def for_extra(cls, extra: str, need: str) -> Self:
        """Say how to install it. speakerid is not on PyPI, so pip needs its folder."""
        return cls(f"{need}: run pip install '.[{extra}]' in speakerid's folder")
