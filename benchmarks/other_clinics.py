"""Channels for testing. Training uses none of these generators, codecs or recordings."""

import io

import av
import numpy as np
import soundfile
import soxr
from scipy.signal import butter, fftconvolve, lfilter, sosfilt

from speakerid.audio import load_audio
from speakerid.experiments.degrade import degrade

RATE = 16000


class Channels:
    """Each method takes 16 kHz samples and a generator, and returns a recording."""

    NAMES = ("narrow", "noise", "aac", "gsm", "loudspeaker", "near_room", "far_room", "degraded")

    def __init__(self, data):
        def sounds(pattern):
            """The later half. The earlier one is free for training."""
            paths = sorted(data.glob(pattern))
            return [load_audio(path).samples for path in paths[len(paths) // 2 :]]

        self.rooms, self.speakers = sounds("responses/rooms/*"), sounds("responses/loudspeakers/*")
        self.noises = sounds("noises/*/*")

    def narrow(self, samples, rng):
        """The same recording at 8 kHz."""
        return soxr.resample(recording(samples)[0], RATE, 8000), 8000

    def noise(self, samples, rng):
        """An everyday sound, 20 to 30 dB down."""
        noise = np.resize(pick(self.noises, rng), len(samples))
        gain = 10 ** (-rng.uniform(20, 30) / 20) * samples.std() / (noise.std() + 1e-9)
        return recording(samples + gain * noise)

    def aac(self, samples, rng):
        """A voice memo: a compressor, then AAC at 32 kbit/s."""
        level = lfilter([0.002], [1, -0.998], samples**2, zi=[samples.var()])[0]
        frame = av.AudioFrame.from_ndarray(
            recording(samples * level**-0.35)[0][None], format="fltp", layout="mono"
        )
        frame.sample_rate, file = RATE, io.BytesIO()
        with av.open(file, "w", "mp4") as container:
            stream = container.add_stream("aac", RATE, layout="mono", bit_rate=32000)
            container.mux([*stream.encode(frame), *stream.encode(None)])
        return file.getvalue()

    def gsm(self, samples, rng):
        """A mobile call: 300 to 3,400 Hz at 8 kHz, through GSM 06.10."""
        band = sosfilt(butter(2, [300, 3400], "band", fs=RATE, output="sos"), samples)
        file = io.BytesIO()
        soundfile.write(
            file, recording(soxr.resample(band, RATE, 8000))[0], 8000, "GSM610", format="WAV"
        )
        return file.getvalue()

    def loudspeaker(self, samples, rng):
        return recording(fftconvolve(samples, pick(self.speakers, rng))[: len(samples)])

    def near_room(self, samples, rng):
        """A measured room 10 dB below the direct sound, and an everyday sound."""
        room = self.far_room(samples, rng)[0]
        return self.noise(samples / samples.std() + 10 ** (-10 / 20) * room / room.std(), rng)

    def far_room(self, samples, rng):
        """A measured room as it is: mostly more reverberation than direct sound."""
        return recording(fftconvolve(samples, pick(self.rooms, rng))[: len(samples)])

    def degraded(self, samples, rng):
        """The degraded probes of the speaker experiments, with pink noise 15 dB down."""
        return recording(degrade(samples, RATE, rng))


def pick(sounds, rng):
    return sounds[rng.integers(len(sounds))]


def recording(samples):
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32), RATE
