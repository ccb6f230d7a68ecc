"""Protocols, runs and reports: how well the speaker recognisers do."""
