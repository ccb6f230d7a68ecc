"""`speakerid score`, `embed` and `experiment`, with and without a network, on synthetic voices."""

import csv
import itertools
import json
from collections import Counter

import numpy as np
import pytest
import safetensors
import soundfile
import soxr
from click.testing import CliRunner
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr

import speakerid
from speakerid import SpeakerBank
from speakerid.cli import main
from speakerid.recipes.likelihood import log_likelihood_ratios
from speakerid.synthetic import Voice
from speakerid.trials import scoring
from tests.cluster import local_cluster

FILES = [f"{seed}/{take}.wav" for seed in range(4) for take in range(3)]


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voices")
    for name in FILES:
        (folder / name).parent.mkdir(exist_ok=True)
        soundfile.write(folder / name, *Voice.from_seed(int(name[0])).say(take=int(name[2])))
    return folder


@pytest.fixture
def trials(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = itertools.permutations(FILES, 2)
    (tmp_path / "trials").write_text("".join(f"{int(a[0] == b[0])} {a} {b}\n" for a, b in pairs))
    return ["score", "trials", "--root", folder, "--out", "scores", "--json"]


def llrs(path="scores"):
    return np.loadtxt(path, usecols=2, ndmin=1)


def test_each_file_is_decoded_once_and_the_figures_are_llrevals(trials, monkeypatch):
    decoded, load = Counter(), scoring.load_audio
    monkeypatch.setattr(scoring, "load_audio", lambda path: decoded.update([path]) or load(path))
    figures = json.loads(run(*trials).stdout)
    assert list(decoded.values()) == [1] * len(FILES)
    listed = np.loadtxt("trials", str)
    assert np.loadtxt("scores", str)[:, :2].tolist() == listed[:, 1:].tolist()
    expected = scoreslabels_2_eer_cllr_mincllr(llrs(), listed[:, 0].astype(int))
    assert [figures[x] for x in ("eer", "cllr", "min_cllr")] == pytest.approx(expected, abs=0.01)
    assert figures["eer"] < 0.1


@pytest.mark.usefixtures("trusted")
@pytest.mark.parametrize("with_network", [False, True])
def test_a_kaldi_trial_scores_as_a_bank_of_one(folder, tmp_path, tiny_network, with_network):
    embedder = tiny_network if with_network else None
    (tmp_path / "wav.scp").write_text("".join(f"u{n} {folder / x}\n" for n, x in enumerate(FILES)))
    (tmp_path / "models").write_text("ana u0 u1\n")
    (tmp_path / "trials").write_text("ana u2 target\nana u6 nontarget\n")
    options = ["--models", tmp_path / "models", *["--embedder", embedder] * with_network]
    run("score", tmp_path / "trials", "--out", tmp_path / "scores", *options)
    with SpeakerBank(recipe="free-speech", embedder=embedder) as bank:
        bank.enroll("ana", [folder / FILES[0], folder / FILES[1]])
        voices = np.array([bank.verify("ana", folder / FILES[n]).score for n in (2, 6)])
    assert llrs(tmp_path / "scores") == pytest.approx(log_likelihood_ratios(voices, 1), abs=1e-3)


def test_a_cluster_gives_the_same_scores(trials, tiny_network):
    run(*trials, "--embedder", tiny_network)
    here = llrs()
    with local_cluster() as (address, _):
        run(*trials, "--embedder", tiny_network, "--scheduler", address)
    np.testing.assert_array_equal(llrs(), here)


def test_silence_scores_0_but_a_broken_file_stops_the_list(trials, folder, tmp_path):
    soundfile.write("silent.wav", np.zeros(16000), 16000)
    odd = tmp_path / "silent.wav"
    (tmp_path / "trials").write_text(f"{FILES[0]} {odd}\n{odd} {FILES[0]}\n{FILES[0]} {FILES[1]}\n")
    result = run(*trials)
    assert json.loads(result.stdout)["unscored"] == 2
    assert "silent.wav: no speech" in result.stderr
    assert np.sign(llrs()).tolist() == [0, 0, 1]
    odd.write_text("not audio")
    assert "silent.wav" in run(*trials, status=2).stderr
    assert len(llrs()) == 3


def test_scores_replace_no_input_and_no_bank(trials):
    SpeakerBank("bank.db").close()
    for out in ("trials", "bank.db"):
        assert "will not be replaced" in run(*trials, "--out", out, status=2).stderr


def test_embed_writes_what_python_gives(folder, tmp_path, tiny_network):
    files = [folder / name for name in FILES]
    run("embed", folder, "--out", tmp_path / "a.npz")
    stored = np.load(tmp_path / "a.npz")
    assert stored["names"].tolist() == list(map(str, files))
    np.testing.assert_allclose(stored["vectors"], speakerid.embed(files), atol=1e-6)
    cosines = stored["vectors"] @ stored["vectors"].T - 2 * np.eye(len(files))
    assert (cosines.argmax(axis=1) // 3 == np.arange(len(files)) // 3).all()

    out = tmp_path / "a.safetensors"
    result = run("embed", "gone.wav", files[0], "--out", out, "--embedder", tiny_network, status=2)
    assert "gone.wav" in result.stderr
    with safetensors.safe_open(out, "numpy") as file:
        assert json.loads(file.metadata()["names"]) == [str(files[0])]
        expected = speakerid.embed(files[0], embedder=tiny_network)
        np.testing.assert_array_equal(file.get_tensor("vectors"), expected)


def test_supervectors_of_two_bands_are_not_mixed_up():
    wide = Voice.from_seed(0).say()
    narrow = soxr.resample(wide[0], 16000, 8000), 8000
    with pytest.raises(speakerid.AudioError, match="telephone"):
        speakerid.embed([wide, narrow])
    one, other = speakerid.embed([wide, narrow], telephone=True)
    assert one @ other > 0.9


@pytest.mark.usefixtures("trusted")
def test_an_experiment_has_a_network_its_costs_and_phrase_scores(folder, tmp_path, tiny_network):
    options = ["--extras", "none", "--jobs", "1", "--json", "--embedder", tiny_network]
    result = json.loads(run("experiment", folder, "--out", tmp_path, *options).stdout)
    with (tmp_path / "scores-01-clean.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    with SpeakerBank(embedder=tiny_network) as bank:
        bank.enroll_many(
            {name[0]: [folder / name, folder / name.replace("0.", "1.")] for name in FILES[::3]}
        )
        check = bank.verify("1", rows[1]["path"])
    assert float(rows[1]["score 1"]) == pytest.approx(check.score, abs=1e-4)
    assert float(rows[1]["phrase 1"]) == pytest.approx(check.phrase_score, abs=1e-3)
    voices = np.array([[float(row[f"score {n}"]) for n in range(4)] for row in rows])
    labels = np.eye(4, dtype=int).ravel()
    _, cllr, _ = scoreslabels_2_eer_cllr_mincllr(log_likelihood_ratios(voices.ravel(), 1), labels)
    figures = result["systems"][0]["runs"]["clean"]
    assert figures["cllr"]["value"] == pytest.approx(cllr, abs=1e-4)
    assert figures["min_dcf"]["value"] == 0
