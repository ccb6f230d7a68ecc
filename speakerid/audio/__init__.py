"""From a recording as people have it to mono samples at one rate."""

from speakerid.audio.loading import Audio, load_audio
from speakerid.audio.sources import Recording, recording_name

__all__ = ["Audio", "Recording", "load_audio", "recording_name"]
