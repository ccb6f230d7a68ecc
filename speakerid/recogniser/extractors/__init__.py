"""Extractors: one vector for each take."""
