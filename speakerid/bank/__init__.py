"""Enrol, identify and verify speakers, with any recipe."""

from speakerid.bank.speaker_bank import SpeakerBank

__all__ = ["SpeakerBank"]
