"""A bank with a network against sherpa-onnx alone, on the same ONNX file.

    SPEAKERID_NETWORK=campplus.onnx make bench BENCH=benchmarks/test_network.py

The file needs sherpa-onnx's metadata. A network that is new to the machine is measured first.
"""

import os

import numpy as np
import pytest
import soundfile

from benchmarks.campplus import open_sherpa, unit
from speakerid import SpeakerBank
from speakerid.synthetic import OTHER_PHRASE, PASS_PHRASE, Voice

SPEAKERS = 200


@pytest.fixture(scope="module")
def systems():
    if not (network := os.environ.get("SPEAKERID_NETWORK")):
        pytest.skip("set SPEAKERID_NETWORK to a speaker network's ONNX file")
    takes = {str(seed): Voice.from_seed(seed).say() for seed in range(SPEAKERS)}
    with SpeakerBank(embedder=network) as bank:
        bank.enroll_many(takes)
        yield bank, open_sherpa(network)


@pytest.mark.parametrize(
    ("phrase", "answer", "target"),
    [(PASS_PHRASE, "7", 1 / 1.2), (OTHER_PHRASE, None, 2)],
    ids=["the phrase", "other words"],
)
@pytest.mark.parametrize("trimmed", [False, True], ids=["as recorded", "no silence"])
def test_file_to_answer(race, request, systems, tmp_path, phrase, answer, target, trimmed):
    bank, embed = systems
    samples, rate = Voice.from_seed(7).say(phrase, take=1)
    if trimmed:
        loud = np.flatnonzero(np.abs(samples) > 0.05 * np.abs(samples).max())
        samples = samples[max(loud[0] - 800, 0) : loud[-1] + 800]
    soundfile.write(door := tmp_path / "door.wav", samples, rate)
    # Which vectors the peer has enrolled makes no difference to its time.
    enrolled = unit(np.random.default_rng(0).normal(size=(SPEAKERS, len(embed(samples)))))
    outcome = race(
        f"identify with a network: {request.node.callspec.id}",
        lambda: bank.identify(door),
        {
            "sherpa-onnx": lambda: (
                enrolled @ embed(*soundfile.read(door, dtype="float32"))
            ).argmax()
        },
        targets={"sherpa-onnx": target},
    )
    assert outcome.results["ours"].speaker == answer
