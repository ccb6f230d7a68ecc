"""Measuring the phrase search, the phrase score and the listener on real recordings."""
