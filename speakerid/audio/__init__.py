"""From a recording as people have it to mono samples at one rate."""

from speakerid.audio.loading import Audio, Recording, load_audio

__all__ = ["Audio", "Recording", "load_audio"]
