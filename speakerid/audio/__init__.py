"""From a recording as people have it to mono samples at one rate."""

from speakerid.audio.loading import Audio, load_audio, load_parties
from speakerid.audio.raw import RawAudio
from speakerid.audio.sources import Recording, check_files_exist, recording_name

__all__ = [
    "Audio",
    "RawAudio",
    "Recording",
    "check_files_exist",
    "load_audio",
    "load_parties",
    "recording_name",
]
