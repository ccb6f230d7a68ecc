"""Rebuilding the shipped spotter, and for each corpus one that never saw it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from numpy.typing import NDArray

from speakerid.audio import load_audio
from speakerid.experiments.devices import NOISY_DB, QUIET_DB, Surroundings
from speakerid.experiments.spotting.talkers import SOURCES, Clip, Corpora, draw, heard_through
from speakerid.features.endpoints import HOP, RATE
from speakerid.features.envelope import NARROW, Envelope, band_power, envelope_arrays
from speakerid.model_files import Arrays, nest, section
from speakerid.recipes.passphrase import PassphraseRecipe
from speakerid.recipes.passphrase.background import BACKGROUND_FILE, shipped_background
from speakerid.recipes.passphrase.model import Model, envelopes
from speakerid.recogniser.spotter.fitting import fit_features
from speakerid.recogniser.spotter.measures import Measures, measure, phrase_model
from speakerid.recogniser.spotter.model import SHIPPED, SPOTTER_FILE
from speakerid.recogniser.spotter.sounds import Sounds
from speakerid.training.phrase_score import Trials, fit_weights

_WORD_TAKES = (8, 50)  # the fewest and the most, of one word
_FILLER_CLIPS = 500  # of words, and as many of free speech
_FILLER_SECONDS = 1.5  # of each
_THROUGH_DEVICES = 4  # one talker in this many is also heard through a room and its noise
_CREDIT = "Trained on the corpora in data_specs/README.md"


class _Case(NamedTuple):
    """A talker's takes and probes, with the probes' kinds and voice scores."""

    corpus: str
    through_device: bool
    takes: list[Envelope]
    probes: list[tuple[Envelope, str, float]]


def _envelope(clip: Clip) -> Envelope:
    return Envelope.from_arrays(envelope_arrays(clip.speech))


def train_features(corpora: Corpora, *, without: str | None = None) -> dict[str, NDArray[Any]]:
    """Fit the features to the training folder, none of whose speakers is in a protocol."""
    rng = np.random.default_rng(0)
    free = draw(corpora.free_speech(heard=True), _FILLER_CLIPS, rng)
    fewest, most = _WORD_TAKES
    words = [
        [clip for clip in draw(clips, most, rng) if not clip.speech.problem]
        for clips in corpora.words(without=without).values()
        if len(clips) >= fewest
    ]
    heard = draw([clip for word in words for clip in word], _FILLER_CLIPS, rng) + free
    speech = [_envelope(clip).pieces(100)[0] for clip in heard if not clip.speech.problem]
    sounds = [clip.speech.audio for clip in heard]
    sounds += map(load_audio, corpora.noises(heard=True))
    anything = [_unbroken(sound.samples[: int(_FILLER_SECONDS * RATE)]) for sound in sounds]
    return fit_features([list(map(_envelope, word)) for word in words], speech, anything)


def _unbroken(samples: NDArray[np.float32]) -> Envelope:
    """Return every frame, as a stream gives them."""
    power = band_power(samples[: len(samples) // HOP * HOP], NARROW)
    return Envelope(power, np.ones(len(power), bool), snr=0, pitch=0)


def score_voices(corpora: Corpora) -> Iterator[_Case]:
    """Score each talker's probes in a bank of that talker alone."""
    rng = np.random.default_rng(0)
    talkers = corpora.talkers(0)
    surroundings = Surroundings.below(corpora.folder).half(for_training=True)
    wide = [talker for talker in talkers if talker.corpus != "phone126"]
    degraded = [
        heard_through(surroundings.device(rng, noise_db), talker, takes_too=takes_too)
        for noise_db, takes_too in ((NOISY_DB, True), (QUIET_DB, False))
        for talker in draw(wide, len(wide) // (2 * _THROUGH_DEVICES), rng)
    ]
    model = Model(PassphraseRecipe(), shipped_background(), {})
    for number, talker in enumerate(talkers + degraded):
        if takes := [envelope_arrays(clip.speech) for clip in talker.takes]:
            voiceprint = model.voiceprint(takes)
            gallery = model.gallery(voiceprint.key[None], [voiceprint.detail].__getitem__)
            probes = []
            for kind, clips in talker.probes.items():
                for probe in (envelope_arrays(clip.speech) for clip in clips):
                    (voice,) = gallery.compare(probe, top=1).voice
                    probes.append((Envelope.from_arrays(probe), kind, voice))
            yield _Case(talker.corpus, number >= len(talkers), envelopes(takes), probes)


def measure_trials(features: Arrays, cases: list[_Case]) -> Trials:
    """Measure every probe against all its talker's takes, and against fewer."""
    sounds, rng = Sounds(section("judge", features)), np.random.default_rng(0)
    measures, labels = [], []
    for corpus, through_device, takes, probes in cases:
        counts = sorted({len(takes), int(rng.integers(len(takes))) + 1})
        models = [phrase_model(sounds, takes[:count]) for count in counts]
        for probe, kind, voice in probes:
            measures.append(measure(sounds, probe, models))
            labels += [(corpus, through_device, kind, voice, n == len(takes)) for n in counts]
    columns = (np.array(column) for column in zip(*labels, strict=True))
    return Trials(Measures(*np.concatenate(measures, axis=1)), *columns)


def write_spotters(corpora: Corpora, cases: list[_Case], held_out: Path) -> None:
    """Write the shipped spotter, and put one that never saw it in each corpus's background."""
    fitted: dict[str | None, tuple[Arrays, Trials]] = {}
    trained_on = {SOURCES.get(corpus) for corpus, _, _ in corpora.training}
    for source in (None, *dict.fromkeys(SOURCES.values())):
        left_out = source if source in trained_on else None
        if left_out not in fitted:
            features = train_features(corpora, without=left_out)
            fitted[left_out] = features, measure_trials(features, cases)
        known, trials = fitted[left_out]
        arrays = {**known, **nest("weights", fit_weights(trials, without=source))}
        if source is None:
            SPOTTER_FILE.write(SHIPPED, {"credit": _CREDIT}, arrays)
        else:
            path = held_out / f"without-{source}.safetensors"
            background = BACKGROUND_FILE.read(path)[1] if path.exists() else shipped_background()
            BACKGROUND_FILE.write(path, {}, {**background, **nest("spotter", arrays)})


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("held_out", type=click.Path(file_okay=False, path_type=Path))
def main(data: Path, held_out: Path) -> None:
    """Rebuild the shipped spotter from DATA, and those for measuring in HELD_OUT."""
    held_out.mkdir(parents=True, exist_ok=True)
    corpora = Corpora(data)
    write_spotters(corpora, list(score_voices(corpora)), held_out)


if __name__ == "__main__":
    main()
