"""Offline pass-phrase speaker recognition."""
