"""The calibrator: from cosines and quality measures to a score with a known tail."""
