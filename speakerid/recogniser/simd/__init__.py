"""Compiled loops for the stages, on the instruction set that hmmcore is using."""
