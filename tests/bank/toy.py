"""A recipe and "voices" that cost almost nothing, for tests of the bank rather than of accuracy.

Voice `n` is a chord of its own. A phrase is a length: the pass-phrase is short, the other long.
"""

from dataclasses import dataclass

import numpy as np
import soundfile

from speakerid import SpeakerBank
from speakerid.recipes.base import Evidence, Voiceprint

RATE = 16000
BANDS = 64


def take(voice, number=0, *, other_phrase=False, noise=1e-4, rate=RATE):
    time = np.arange(int(rate * (0.6 if other_phrase else 0.25))) / rate
    bands = 4 + np.random.default_rng(voice).choice(BANDS - 10, 8, replace=False)
    chord = np.sin(2 * np.pi * np.outer(time, (bands + 0.5) * 4000 / BANDS)).mean(axis=1)
    samples = np.pad(chord / 2, rate // 8)
    samples += np.random.default_rng([voice, number]).normal(0, noise, len(samples))
    return samples.astype(np.float32), rate


def takes(voice, count=2):
    return [take(voice, number) for number in range(count)]


def save(path, recording):
    soundfile.write(path, *recording)
    return path


def crowd(voices, count=1):
    return {f"speaker {voice}": takes(voice, count) for voice in voices}


def open_bank(path=None, **settings):
    return SpeakerBank(path, recipe=ToyRecipe(**settings))


@dataclass(frozen=True)
class ToyRecipe:
    population_limit: int = 8
    ballast: int = 100
    """How many samples to keep in each take's features and voiceprint, to give them bulk."""

    def default_background(self):
        return {"centre": np.zeros(BANDS, np.float32)}

    def features(self, speech):
        power = np.abs(np.fft.rfft(speech.samples, RATE)[:4000]) ** 2
        spectrum = power[:3968].reshape(BANDS, -1).sum(axis=1)
        return {
            "spectrum": (spectrum / np.linalg.norm(spectrum)).astype(np.float32),
            "seconds": np.array(len(speech.samples) / RATE),
            "bandwidth": np.array(speech.audio.source_rate),
            "ballast": np.resize(speech.samples, self.ballast),
        }

    def learn(self, background, population):
        spectra = [one["spectrum"] for speaker in population for one in speaker]
        spectra = np.array([background["centre"], *spectra])
        return {"centre": spectra.mean(axis=0), "spectra": spectra}

    def model(self, background, learnt):
        return ToyModel(learnt["centre"])


@dataclass(frozen=True)
class ToyModel:
    centre: np.ndarray

    def voiceprint(self, takes):
        key = np.mean([one["spectrum"] for one in takes], axis=0) - self.centre
        return Voiceprint(key.view(np.uint64), {**takes[0], "centre": self.centre})

    def copied_takes(self, takes):
        return [False] * len(takes)

    def odd_takes(self, takes):
        spectra = np.array([one["spectrum"] for one in takes])
        return (2 * (spectra @ spectra.T > 0.9).sum(axis=1) <= len(takes)).tolist()

    def gallery(self, keys, detail):
        return ToyGallery(self.centre, keys.view(np.float32), detail)


@dataclass(frozen=True)
class ToyGallery:
    centre: np.ndarray
    keys: np.ndarray
    detail: object

    def compare(self, probe, *, top, claimed=None):
        distances = np.linalg.norm(self.keys + self.centre - probe["spectrum"], axis=1)
        wanted = {*np.argsort(distances)[:top].tolist(), claimed} - {None}
        details = {row: self.detail(row) for row in sorted(wanted)}
        if any((detail["centre"] != self.centre).any() for detail in details.values()):
            raise AssertionError("a voiceprint and the model come from different fits")
        rows = [row for row in details if details[row]["bandwidth"] == probe["bandwidth"]]
        phrase = [0.2 - abs(details[row]["seconds"] - probe["seconds"]) for row in rows]
        return Evidence(np.array(rows, np.intp), 10.0 - 10 * distances[rows], np.array(phrase))
