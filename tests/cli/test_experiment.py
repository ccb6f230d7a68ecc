import json
import shutil

import pytest
import soundfile
from click.testing import CliRunner

from speakerid.cli import main
from speakerid.synthetic import Voice
from speakerid.tables import write_table

QUICK = ["--recipe", "paper", "--set", "n_states=2", "--set", "prune_threshold=None"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Three speakers with two weeks of two takes, as folders and as two kinds of manifest."""
    root, rows = tmp_path_factory.mktemp("corpus"), []
    for seed, name in enumerate(["Ana", "Bo", "민수"]):
        (root / "takes" / name).mkdir(parents=True)
        for take in range(4):
            path, week = f"takes/{name}/{take}.wav", take // 2
            soundfile.write(root / path, *Voice.from_seed(seed).say(take=take, week=week))
            rows.append([path, name, ["enroll", "test"][week], f"week {week}"])
    write_table(root / "roles.csv", ["path", "speaker", "role", "note"], rows)
    write_table(root / "sessions.csv", ["path", "speaker", "note", "session"], rows)
    return root


@pytest.fixture
def experiment(tmp_path):
    def invoke(manifest, *options):
        arguments = ["experiment", manifest, "--out", tmp_path / "out", "--jobs", 1, *options]
        return CliRunner().invoke(main, list(map(str, arguments)))

    return invoke


def test_the_three_kinds_of_input_give_the_same_scores(corpus, experiment, tmp_path):
    scores = set()
    for manifest in ("roles.csv", "sessions.csv", "takes"):
        result = json.loads(experiment(corpus / manifest, *QUICK, "--extras=none", "--json").stdout)
        assert result["recordings"] == {"enroll": 6, "test": 6}
        assert result == json.loads((tmp_path / "out" / "result.json").read_bytes())
        scores.add((tmp_path / "out" / "scores-01-clean.csv").read_bytes())
    assert len(scores) == 1
    assert result["systems"][0]["settings"]["n_states"] == 2


def test_a_folder_one_level_too_high_is_refused(corpus, experiment):
    finished = experiment(corpus, *QUICK)
    assert finished.exit_code == 2
    assert "every recording is by 'takes'" in finished.stderr


def test_a_folders_own_manifest_is_used_and_the_split_is_printed(corpus, experiment, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "data" / "corpus")
    (copy / "roles.csv").rename(copy / "manifest.csv")
    assert experiment(copy, *QUICK, "--extras=none").stderr.startswith(
        "Speakers: 3 (Ana, Bo, 민수). Recordings: 6 enroll, 6 test. The manifest gives"
    )
    assert "corpus is a corpus, not a speaker" in experiment(copy.parent, *QUICK).stderr


def test_with_no_options_the_default_recipe_gets_every_run(corpus, experiment):
    (system,) = json.loads(experiment(corpus / "takes", "--draws", 2, "--json").stdout)["systems"]
    assert system["recipe"] == "passphrase"
    assert set(system["runs"]) == {"clean", "degraded", "one-by-one", "bank of 1"}
    assert system["runs"]["clean"]["identification_error"]["value"] == 0


def test_the_table_has_a_line_for_each_run(corpus, experiment):
    finished = experiment(
        corpus / "takes", *QUICK, "--extras", "degraded, small-banks", "--draws=2"
    )
    assert finished.exit_code == 0
    labels = [line.strip().split("  ")[0] for line in finished.stdout.splitlines()[2:]]
    assert labels == ["paper", "degraded", "bank of 1"]
    assert "report.html" in finished.stderr


def test_unscored_tests_are_printed_beside_the_headline_figures(corpus, experiment, tmp_path):
    takes = shutil.copytree(corpus / "takes", tmp_path / "takes")
    assert "scored" not in experiment(takes, *QUICK, "--extras=none").stdout
    soundfile.write(takes / "Bo" / "3.wav", [0.0] * 8000, 16000)
    headings, _, line = experiment(takes, *QUICK, "--extras=none").stdout.splitlines()
    assert headings.split()[1:5] == ["ident.", "unscored", "scored", "scored"]
    _, error, _, unscored, scored_error, *_ = line.split()
    assert (error, unscored, scored_error) == ("16.67", "1", "0.00")


def test_the_papers_spec_runs_by_name(corpus, experiment):
    finished = experiment(
        corpus / "sessions.csv", "--spec", "paper", "--set", "n_states=3", "--json"
    )
    fixed, *pruned = json.loads(finished.stdout)["systems"]
    assert fixed["components"] == [5, 5, 5]
    assert [max(system["components"]) < 8 for system in pruned] == [True] * 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--set", "n_states"], "KEY=VALUE"),
        (["--recipe", "paper", "--set", "states=2"], "no setting 'states'"),
        (["--recipe", "paper", "--set", "n_states=many"], "n_states"),
        (["--extras", "noisy"], "'noisy' is not one of"),
        (["--spec", "missing.toml"], "neither a spec file"),
        (["--protocol", "crema60"], "lacks 960"),
        (["--scheduler", "unused"], "not both"),
    ],
)
def test_a_mistake_gets_its_cause_and_no_traceback(corpus, experiment, options, cause):
    finished = experiment(corpus / "takes", *options)
    assert finished.exit_code == 2
    assert cause in finished.stderr
    assert "Traceback" not in finished.stderr
