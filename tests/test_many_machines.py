"""The commands that take --scheduler, with the default recipe, on a real cluster of two workers."""

import itertools
import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from speakerid.cli import main
from speakerid.executor import Executor
from speakerid.experiments import runner
from speakerid.recipes.passphrase.background import BACKGROUND_FILE
from speakerid.synthetic import Voice
from speakerid.training import background as training
from tests.cluster import local_cluster


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as running:
        yield running


def write_speakers(folder, count, takes):
    for seed in range(count):
        (own := folder / f"voice{seed}").mkdir(parents=True)
        for take in range(takes):
            soundfile.write(own / f"{take}.wav", *Voice.from_seed(seed).say(take=take))
    return folder


def invoke(*arguments):
    finished = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert finished.exit_code == 0, finished.stderr
    return finished.stdout


def kill_during(maps, kill_a_worker, monkeypatch):
    """Kill a worker after the first result of each of these maps, and strike that one out."""
    unharmed, numbers = Executor.map, itertools.count()

    def harmed(executor, function, items):
        number = next(numbers)
        for result in unharmed(executor, function, items):
            if number in maps:
                maps.remove(number)
                kill_a_worker()
            yield result

    monkeypatch.setattr(Executor, "map", harmed)


def test_a_background_is_the_same_though_workers_are_killed(cluster, tmp_path, monkeypatch):
    address, kill_a_worker = cluster
    corpus = write_speakers(tmp_path / "corpus", training.LEAST_PEOPLE, takes=2)
    monkeypatch.setattr(training, "_CHUNK_TAKES", 4)
    invoke("background", corpus, "--out", tmp_path / "local", "--jobs", 1)

    kill_during(maps := {0, 2}, kill_a_worker, monkeypatch)  # while reading, and while summing
    invoke("background", corpus, "--out", tmp_path / "cluster", "--scheduler", address)
    assert not maps
    local, on_cluster = (BACKGROUND_FILE.read(tmp_path / name) for name in ("local", "cluster"))
    assert local[0]["recordings"] == 2 * training.LEAST_PEOPLE
    assert "wide" not in local[0]["borrowed"]
    np.testing.assert_equal(on_cluster, local)


def test_an_experiment_is_the_same_though_workers_are_killed(cluster, tmp_path, monkeypatch):
    address, kill_a_worker = cluster
    corpus = write_speakers(tmp_path / "corpus", 7, takes=3)
    monkeypatch.setattr(runner, "FILES_PER_TASK", 4)

    def experiment(out, *workers):
        printed = invoke("experiment", corpus, "--out", out, "--draws", 2, "--json", *workers)
        result = json.loads(printed)
        scores = {path.name: path.read_bytes() for path in out.glob("scores-*.csv")}
        return result["systems"][0]["runs"], result["differences"], scores

    local = experiment(tmp_path / "local", "--jobs", 1)
    kill_during(maps := {1, 2}, kill_a_worker, monkeypatch)  # while enrolling, and while probing
    assert experiment(tmp_path / "cluster", "--scheduler", address) == local
    assert not maps
    assert (len(local[0]), len(local[2])) == (5, 3)
