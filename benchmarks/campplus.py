"""A network alone, through sherpa-onnx: the README's CAM++ column.

    python benchmarks/campplus.py NETWORK.onnx MANIFEST... [--degraded]

A manifest is one that `speakerid experiment --protocol` leaves in its corpus folder. Each figure is
the best over trimming, centring and score normalisation, which flatters the network.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np

from speakerid.audio import load_audio
from speakerid.experiments.degrade import degrade
from speakerid.features.endpoints import RATE, find_speech
from speakerid.manifest import read_manifest
from speakerid.network.files import read_network
from speakerid.network.runtime import vetted_graph
from speakerid.reporting.metrics import equal_error_rate

MARGIN = 2400  # samples that trimming leaves on each side


def open_sherpa(network):
    """Return sherpa-onnx's function from samples to an embedding, on one thread.

    It gets the graph as we run it, since its own ONNX Runtime may pool CAM++ wrongly.
    """
    import sherpa_onnx

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.onnx")
        path.write_bytes(vetted_graph(read_network(network)))
        extractor = sherpa_onnx.SpeakerEmbeddingExtractor(
            sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(path), num_threads=1)
        )

    def embed(samples, rate=RATE):
        stream = extractor.create_stream()
        stream.accept_waveform(rate, samples)
        stream.input_finished()
        return np.array(extractor.compute(stream))

    return embed


def whole_and_trimmed(embed, recording):
    speech = find_speech(load_audio(recording))
    samples = speech.audio.samples
    trimmed = samples[max(speech.start - MARGIN, 0) : speech.stop + MARGIN]
    whole = embed(samples)
    return whole, whole if speech.problem or len(trimmed) == len(samples) else embed(trimmed)


def degraded(path, seed):
    """The same recording that `speakerid experiment` tries."""
    audio = load_audio(path, rate=None)
    return degrade(audio.samples, audio.rate, np.random.default_rng(seed)), audio.rate


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def standardised(scores, cohort):
    return (scores - np.nanmean(cohort, axis=1)[:, None]) / np.nanstd(cohort, axis=1)[:, None]


def scorings(takes, owners, tests):
    """Yield (tests, speakers) scores, with and without centring and s-norm among the enrolled."""
    for centre in (0, unit(takes).mean(axis=0)):
        centred = unit(unit(takes) - centre)
        models = unit(np.array([centred[owners == name].sum(axis=0) for name in np.unique(owners)]))
        scores = unit(unit(tests) - centre) @ models.T
        among = models @ models.T
        np.fill_diagonal(among, np.nan)
        yield scores
        yield standardised(scores, scores) + standardised(scores.T, among).T


def report(label, takes, owners, tests, speakers):
    is_target = speakers[:, None] == np.unique(owners)
    figures = [
        (
            1 - is_target[np.arange(len(scores)), scores.argmax(axis=1)].mean(),
            equal_error_rate(scores.ravel(), is_target.ravel()),
        )
        for scores in itertools.chain(*(scorings(takes[:, n], owners, tests[:, n]) for n in (0, 1)))
    ]
    error, eer = 100 * np.min(figures, axis=0)
    print(f"{label}: error {error:.1f}%, EER {eer:.2f}% over {len(tests)} tests", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network")
    parser.add_argument("manifests", nargs="+")
    parser.add_argument("--degraded", action="store_true", help="also try degraded probes")
    options = parser.parse_args()
    embed = open_sherpa(options.network)

    def embed_all(recordings):
        return np.array([whole_and_trimmed(embed, recording) for recording in recordings])

    for manifest in options.manifests:
        rows = read_manifest(manifest)
        enrolment = [row for row in rows if row.role == "enroll"]
        probes = enumerate(row for row in rows if row.role != "enroll")
        tests = {seed: row for seed, row in probes if row.role == "test"}
        takes = embed_all(row.path for row in enrolment)
        owners = np.array([row.speaker for row in enrolment])
        speakers = np.array([row.speaker for row in tests.values()])
        report(manifest, takes, owners, embed_all(row.path for row in tests.values()), speakers)
        if options.degraded:
            vectors = embed_all(degraded(row.path, seed) for seed, row in tests.items())
            report(f"{manifest}, degraded", takes, owners, vectors, speakers)


if __name__ == "__main__":
    main()
