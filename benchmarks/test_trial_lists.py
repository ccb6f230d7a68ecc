"""What a long trial list costs beyond its files.

To time it with a speaker network too, name its ONNX file:

    SPEAKERID_NETWORK=campplus.onnx make bench BENCH=benchmarks/test_trial_lists.py
"""

import os

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from speakerid.cli import main
from speakerid.network.network import shared_network
from speakerid.synthetic import Voice

TRIALS_EACH = 100


@pytest.mark.parametrize(("files", "with_network"), [(400, False), (150, True)])
def test_many_trials_for_each_file(race, tmp_path, files, with_network):
    options = ["--out", str(tmp_path / "scores.txt"), "--jobs", "1"]
    if with_network:
        if not (network := os.environ.get("SPEAKERID_NETWORK")):
            pytest.skip("set SPEAKERID_NETWORK to a speaker network's ONNX file")
        embedder = shared_network(network).load()
        options += ["--embedder", network]
    for seed in range(files):
        soundfile.write(tmp_path / f"{seed}.wav", *Voice.from_seed(seed).say())

    def scoring(trials_each):
        rng = np.random.default_rng(0)
        pairs = (pair for _ in range(trials_each) for pair in enumerate(rng.permutation(files)))
        trials = tmp_path / f"{trials_each}.txt"
        trials.write_text("".join(f"{int(a == b)} {a}.wav {b}.wav\n" for a, b in pairs))

        def score():
            if with_network:
                embedder.remember()  # It starts afresh, so no run reuses another's embeddings.
            return CliRunner().invoke(main, ["score", str(trials), *options])

        return score

    outcome = race(
        f"score{' with a network' * with_network}, {TRIALS_EACH} trials for each of {files} files",
        scoring(TRIALS_EACH),
        {"one trial for each": scoring(1)},
    )
    assert [result.exit_code for result in outcome.results.values()] == [0, 0]
