"""Recordings in many formats, made in memory."""

import io

import av
import numpy as np
import soundfile
import soxr

from speakerid.synthetic import Voice

SPEECH, RATE = Voice.from_seed(1).say()


def with_libsndfile(samples=SPEECH, rate=RATE, container="WAV", subtype=None, endian=None):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, endian, container)
    return buffer.getvalue()


class Pipe(io.BytesIO):
    """A muxer cannot go back in this to write the length."""

    def seekable(self):
        return False


def with_ffmpeg(container, codec, *, samples=SPEECH, rate=48000, buffer=None, options=None):
    buffer = buffer or io.BytesIO()
    frame = av.AudioFrame.from_ndarray(
        soxr.resample(samples, RATE, rate)[None].astype(np.float32), format="flt", layout="mono"
    )
    frame.sample_rate, frame.pts = rate, 0
    with av.open(buffer, "w", format=container, container_options=options) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono")
        if codec == "wmav2":  # It has no default.
            stream.cctx.bit_rate = 64000
        output.mux(stream.encode(frame) + stream.encode())
    return buffer.getvalue()


def with_a_gap(content, container):
    """Return the file with two seconds missing from its timeline, as a call's pauses are."""
    buffer = io.BytesIO()
    with av.open(io.BytesIO(content)) as source, av.open(buffer, "w", format=container) as output:
        stream = output.add_stream_from_template(source.streams.audio[0])
        for index, packet in enumerate(list(source.demux())[:-1]):
            packet.pts = packet.dts = packet.pts + (index > 20) * int(2 / packet.time_base)
            packet.stream = stream
            output.mux(packet)
    return buffer.getvalue()


def hours_of_silence(container, hours, *, buffer=None):
    """Return a small Opus file that repeats one packet."""
    buffer = buffer or io.BytesIO()
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 48000), np.int16), layout="mono")
    frame.sample_rate = 48000
    with av.open(buffer, "w", format=container) as output:
        options = {"frame_duration": "120"}
        stream = output.add_stream("libopus", rate=48000, layout="mono", options=options)
        silence = stream.encode(frame)[-1]
        content, duration, time_base = bytes(silence), silence.duration, silence.time_base
        for index in range(int(hours * 3600 / 0.12)):
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.duration = stream, time_base, duration
            packet.pts = packet.dts = index * duration
            output.mux(packet)
    return buffer.getvalue()
