"""Decoding by content: libsndfile first, and FFmpeg for what that does not read."""

from typing import BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from speakerid.audio.limits import check_size
from speakerid.errors import AudioError


def decode(file: BinaryIO) -> tuple[NDArray[np.float32], int]:
    """Return the samples, (frames, channels) at full scale ±1, and their rate in Hz."""
    try:
        with soundfile.SoundFile(file) as sound:
            check_size(frames=sound.frames, rate=sound.samplerate, channels=sound.channels)
            if sound.frames:
                return sound.read(sound.frames, "float32", always_2d=True), sound.samplerate
    except soundfile.LibsndfileError:
        pass
    import av

    file.seek(0)
    try:
        with av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            stream = container.streams.audio[0]
            resampler = av.AudioResampler(format="fltp")
            blocks = [
                block.to_ndarray().T
                for frame in container.decode(stream)
                for block in resampler.resample(frame)
            ]
            return np.concatenate(blocks), stream.rate
    except (av.FFmpegError, ValueError, IndexError) as error:
        raise AudioError("it is not audio in a known format") from error
