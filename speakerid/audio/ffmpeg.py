"""The formats that need FFmpeg: m4a, WebM, MP3, AMR, Kay .nsp and others."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any, BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from speakerid.audio.limits import check_size
from speakerid.errors import AudioError

# Containers that hold their own audio. Playlists, which open other files and URLs, are left out.
_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,flac,flv,matroska,mov,mp3,mpeg,"
    "mpegts,nistsphere,nsp,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# In the others, FFmpeg's duration may be a guess from the bit rate.
_STATE_THEIR_LENGTH = {"caf", "flac", "matroska", "mov", "nistsphere", "nsp", "wv"}
_PADDING = 0.3  # Seconds by which codec delay and edit lists may shorten a whole file.
_LONGEST_PACKET = 20  # Seconds.
_AMR_PAUSE_BYTES = 6


def read_whole(file: BinaryIO) -> tuple[NDArray[np.float32], int]:
    """Return the first audio track, (channels, frames), and its rate in Hz."""
    try:
        container = av.open(file, "r", container_options=_OPTIONS)
    except (av.FFmpegError, OSError):
        raise AudioError("it is not audio in a known format, or it is truncated") from None
    with container:
        if not container.streams.audio:
            raise AudioError("it has no audio track")
        stream = container.streams.audio[0]
        if stream.cctx is None:
            raise AudioError("its audio codec is not supported; export it as WAV")
        try:
            samples, rate, found = _join(_frames(_packets(container, stream), stream))
        except (av.FFmpegError, OSError):
            raise AudioError("the file is truncated or damaged") from None
        stated = _stated_seconds(container, stream)
    if found < stated - min(_PADDING, stated / 3):
        raise AudioError(
            f"the file is truncated: it holds {found:.2f} s of {stated:.2f} s; "
            "copy or export it again"
        )
    return samples.T, rate


def _packets(container: av.container.InputContainer, stream: av.AudioStream) -> deque[Any]:
    """Read ahead of decoding, so that a small file that would expand to hours costs little."""
    packets: deque[Any] = deque()
    rate, channels = stream.cctx.rate, stream.cctx.channels
    frames_per_tick = float(stream.time_base or 0) * rate
    # Stated durations include padding, so the exact limit is left to the decoded count.
    frames = -float(rate)
    for packet in container.demux(stream):
        # Some files give their last packet an absurd duration.
        frames += min((packet.duration or 0) * frames_per_tick, _LONGEST_PACKET * rate)
        if frames > 0 and channels:
            check_size(frames=frames, rate=rate, channels=channels)
        packets.append(packet)
    return packets


def _frames(packets: deque[Any], stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    in_padding = False
    while packets:
        packet = packets.popleft()
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            # Phones mark 20 ms of silence with a tiny AMR packet, which FFmpeg will not decode.
            if stream.cctx.codec.name.startswith("amr") and packet.size <= _AMR_PAUSE_BYTES:
                yield _amr_pause(stream.cctx.rate)
            # Nothing says where an MP3 ends, so whatever follows its last frame arrives as packets.
            elif stream.container.format.name == "mp3":
                in_padding = True
            else:
                raise
        else:
            if frames and in_padding:
                raise AudioError("the file is damaged midway, or is several files joined")
            yield from frames


def _amr_pause(rate: int) -> av.AudioFrame:
    silence = np.zeros((1, rate // 50), np.float32)
    pause = av.AudioFrame.from_ndarray(silence, format="fltp", layout="mono")
    pause.sample_rate = rate
    return pause


def _join(frames: Iterator[av.AudioFrame]) -> tuple[NDArray[np.float32], int, float]:
    """Return the samples, their rate, and the seconds that they span.

    Calls leave gaps in the timeline for pauses and lost packets, and a stated length includes them.
    """
    to_float = av.AudioResampler(format="flt")
    samples = bytearray()
    count = rate = channels = 0
    start, end = math.inf, -math.inf
    for frame in frames:
        if count and (rate, channels) != (frame.sample_rate, frame.layout.nb_channels):
            raise AudioError("its sample rate or channels change midway; export it as WAV")
        rate, channels = frame.sample_rate, frame.layout.nb_channels
        count += frame.samples
        check_size(frames=count, rate=rate, channels=channels)
        if frame.time is not None:
            start, end = min(start, frame.time), frame.time + frame.samples / rate
        for block in to_float.resample(frame):
            samples += memoryview(block.planes[0])[: 4 * block.samples * channels]
    if not count:
        raise AudioError("it holds no samples")
    seconds = max(count / rate, end - start)
    return np.frombuffer(samples, np.float32).reshape(-1, channels), rate, seconds


def _stated_seconds(container: av.container.InputContainer, stream: av.AudioStream) -> float:
    """Return the track's length according to its header, or 0 if that does not say."""
    name = container.format.name.partition(",")[0]
    # An MP3 has a start time only if it has the header that also counts its frames.
    if name not in _STATE_THEIR_LENGTH and not (name == "mp3" and stream.start_time):
        return 0.0
    if name == "caf":  # Its duration is worked out from the file's size.
        return stream.frames / stream.cctx.rate
    if container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / av.time_base
    return float((stream.duration or 0) * (stream.time_base or 0))
