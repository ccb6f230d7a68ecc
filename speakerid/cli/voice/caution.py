"""What every answer about a voice comes with."""

CAUTION = "This is a research tool, not a diagnosis."
