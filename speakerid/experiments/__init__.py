"""Protocols, metrics and reports: how well the recognisers do, and how sure we can be."""
