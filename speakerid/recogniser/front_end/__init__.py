"""From a stored envelope to the frames that extractors read."""
