"""Seeded synthetic voices for demos, tests and load. They say nothing about real accuracy."""

from speakerid.synthetic.phrases import OTHER_PHRASE, PASS_PHRASE
from speakerid.synthetic.voice import Voice

__all__ = ["OTHER_PHRASE", "PASS_PHRASE", "Voice"]
