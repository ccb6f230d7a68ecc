"""What a long trial list costs beyond its files."""

import numpy as np
import soundfile
from click.testing import CliRunner

from speakerid.cli import main
from speakerid.synthetic import Voice

FILES, TRIALS_EACH = 400, 100


def test_many_trials_for_each_file(race, tmp_path):
    for seed in range(FILES):
        soundfile.write(tmp_path / f"{seed}.wav", *Voice.from_seed(seed).say())

    def scoring(trials_each):
        rng = np.random.default_rng(0)
        pairs = (pair for _ in range(trials_each) for pair in enumerate(rng.permutation(FILES)))
        trials = tmp_path / f"{trials_each}.txt"
        trials.write_text("".join(f"{int(a == b)} {a}.wav {b}.wav\n" for a, b in pairs))
        arguments = ["score", str(trials), "--out", str(tmp_path / "scores.txt"), "--jobs", "1"]
        return lambda: CliRunner().invoke(main, arguments)

    outcome = race(
        f"score, {TRIALS_EACH} trials for each of {FILES} files",
        scoring(TRIALS_EACH),
        {"one trial for each": scoring(1)},
        rounds=1,
    )
    assert [result.exit_code for result in outcome.results.values()] == [0, 0]
