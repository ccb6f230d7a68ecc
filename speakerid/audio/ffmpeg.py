"""The parts that need FFmpeg: m4a, WebM, Ogg, MP3, AMR, Kay .nsp and others."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import av
import numpy as np

from speakerid.audio.containers import Part
from speakerid.audio.containers.part import MOST_LOST, damaged, truncated
from speakerid.audio.joining import Channels, Joiner
from speakerid.audio.views import ViewFile
from speakerid.errors import AudioError

# FFmpeg may guess these alone. They hold their own audio: playlists open other files and URLs.
_GUESSED = "ac3,ape,dss,mov,mpeg,mpegts,wv"
_COUNT_THEIR_SAMPLES = {"ape", "wv"}
_LONGEST_PACKET = 20  # Seconds.
_LONGEST_PADDING = 0.3  # Seconds.
_AMR_PAUSE_BYTES = 6


@dataclass
class _Tally:
    """Seconds of a part."""

    decoded: float = 0.0
    rejected: float = 0.0
    start: float = math.inf
    end: float = -math.inf


def recognises(content: memoryview) -> bool:
    """Say whether this starts as one of the formats that FFmpeg may guess."""
    try:
        _open(content, None).close()
    except (av.FFmpegError, OSError):
        return False
    return True


def read(part: Part, joiner: Joiner) -> list[Channels]:
    """Return the first audio track, in as many stretches as it has rates and sets of channels."""
    try:
        with _open(part.content, part.demuxer) as container:
            if not container.streams.audio:
                raise AudioError("it has no audio track")
            stream = container.streams.audio[0]
            if stream.cctx is None:
                raise AudioError("its audio codec is not supported; export it as WAV")
            least_seconds = part.least_seconds
            if container.format.name in _COUNT_THEIR_SAMPLES:
                least_seconds = (container.duration or 0) / av.time_base
            tally = _Tally()
            packets = _packets(container, stream, joiner)
            if part.demuxer == "ogg":
                _keep_untrimmed(packets)
            stretches = _stretches(_frames(packets, stream, tally), joiner, tally)
    except (av.FFmpegError, OSError):
        raise damaged() from None

    lost = max(tally.rejected, tally.end - tally.start - tally.decoded if part.gapless else 0)
    if lost > min(MOST_LOST, tally.decoded / 2):
        raise damaged()
    if tally.decoded < least_seconds - min(MOST_LOST, least_seconds / 3):
        raise truncated(f": it holds {tally.decoded:.2f} s of {least_seconds:.2f} s")
    if part.padded_from and len(stretches) == 1:
        ((samples, rate),) = stretches
        if samples.shape[1] - part.padded_from < _LONGEST_PADDING * rate:
            return [(samples[:, : part.padded_from], rate)]
    return stretches


def _open(content: memoryview, demuxer: str | None) -> av.container.InputContainer:
    options = {"format_whitelist": demuxer or _GUESSED, "protocol_whitelist": "none"}
    return av.open(ViewFile(content), "r", format=demuxer, container_options=options)


def _packets(
    container: av.container.InputContainer, stream: av.AudioStream, joiner: Joiner
) -> deque[Any]:
    """Read ahead of decoding, so that a small file that would expand to hours costs little."""
    packets: deque[Any] = deque()
    rate, channels = stream.cctx.rate, stream.cctx.channels
    frames_per_tick = float(stream.time_base or 0) * rate
    # Stated durations include padding, so the exact limit is left to the decoded count.
    frames, checked = -float(rate), 0.0
    for packet in container.demux(stream):
        # Some files give their last packet an absurd duration.
        frames += min((packet.duration or 0) * frames_per_tick, _LONGEST_PACKET * rate)
        if frames > checked and channels:
            joiner.check(frames=frames, rate=rate, channels=channels)
            checked = frames + rate
        packets.append(packet)
    return packets


def _keep_untrimmed(packets: deque[Any]) -> None:
    """Padding is in the last packet. To trim earlier ones too is to obey a wrong position."""
    trimmed = [index for index, packet in enumerate(packets) if packet.has_sidedata("skip_samples")]
    last = len(packets) - 2  # An empty one follows, to flush the decoder.
    if any(0 < index < last for index in trimmed):
        for index in filter(None, trimmed):
            packets[index] = av.Packet(bytes(packets[index]))


def _frames(packets: deque[Any], stream: av.AudioStream, tally: _Tally) -> Iterator[av.AudioFrame]:
    """Skip the packets that the decoder rejects."""
    while packets:
        packet = packets.popleft()
        try:
            yield from stream.decode(packet)
        except av.FFmpegError:
            # Phones mark 20 ms of silence with a tiny AMR packet, which FFmpeg will not decode.
            if stream.cctx.codec.name.startswith("amr") and packet.size <= _AMR_PAUSE_BYTES:
                yield _amr_pause(stream.cctx.rate)
            else:
                tally.rejected += float((packet.duration or 0) * (stream.time_base or 0))


def _amr_pause(rate: int) -> av.AudioFrame:
    silence = np.zeros((1, rate // 50), np.float32)
    pause = av.AudioFrame.from_ndarray(silence, format="fltp", layout="mono")
    pause.sample_rate = rate
    return pause


def _stretches(frames: Iterator[av.AudioFrame], joiner: Joiner, tally: _Tally) -> list[Channels]:
    """Calls leave gaps in the timeline for pauses and lost packets. They are closed up."""
    stretches = []
    for (rate, layout), alike in groupby(frames, lambda f: (f.sample_rate, f.layout)):
        channels = layout.nb_channels
        to_float = av.AudioResampler(format="flt")
        samples = bytearray()
        count, before = 0, tally.decoded * rate
        for frame in alike:
            count += frame.samples
            joiner.check(frames=before + count, rate=rate, channels=channels)
            if (time := frame.time) is not None:
                tally.start, tally.end = min(tally.start, time), time + frame.samples / rate
            is_ready = channels == 1 and frame.format.name == "fltp"
            for block in [frame] if is_ready else to_float.resample(frame):
                samples += memoryview(block.planes[0])[: 4 * block.samples * channels]
        tally.decoded += count / rate
        stretches.append((np.frombuffer(samples, np.float32).reshape(-1, channels).T, rate))
    return stretches
