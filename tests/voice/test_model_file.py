import json
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from speakerid.errors import ModelError, SettingsError
from speakerid.voice import VoiceClassifier, classifier, read_vowels
from speakerid.voice.model_file import MODEL_FILE

# Made from synthetic vowels by the first release. Never make them again: add new ones beside them.
FIXTURES = Path(__file__).parent / "fixtures"
ANSWERS = json.loads((FIXTURES / "answers.json").read_text())
MODELS = sorted(ANSWERS)


@pytest.fixture(scope="module")
def probes():
    return read_vowels(sorted(FIXTURES.glob("*.flac")))


@pytest.mark.parametrize("name", MODELS)
def test_models_of_the_first_release_give_the_same_answers(name, probes):
    model = VoiceClassifier.load(FIXTURES / name)
    for probe, expected in zip(probes, ANSWERS[name], strict=True):
        verdict = model.classify(probe, age=50, sex="f")
        assert verdict.label == expected["label"]
        # The default hears CPPS, which that release measured up to 0.8 dB away from Praat's.
        leeway = 0.01 if model.system == "default" else 2e-3
        assert verdict.probabilities == pytest.approx(expected["probabilities"], abs=leeway)


@pytest.mark.parametrize("name", MODELS)
def test_models_of_the_first_release_survive_saving_again(name, probes, tmp_path):
    model = VoiceClassifier.load(FIXTURES / name)
    model.save(tmp_path / "model")
    again = VoiceClassifier.load(tmp_path / "model")
    assert again.classify(probes[0], age=50, sex="f") == model.classify(probes[0], age=50, sex="f")


def test_a_first_release_model_takes_a_prevalence_only_if_it_knows_its_own():
    default, svm = (VoiceClassifier.load(FIXTURES / f"v1-{n}.model") for n in ("default", "svm"))
    np.testing.assert_allclose(default.priors(), 1 / 3)
    with pytest.raises(SettingsError, match="train or recalibrate"):
        svm.set_params(prevalence=0.1).priors()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a voice model"),
        (b"path,label\n", "not a voice model"),
        (safetensors.numpy.save({"x": np.ones(1)}), "not a voice model"),
        ((FIXTURES / MODELS[0]).read_bytes()[:-9], "damaged"),
    ],
    ids=["empty", "text", "other arrays", "cut short"],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        VoiceClassifier.load(tmp_path / "model")


def test_a_pickle_is_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "model").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ModelError):
        VoiceClassifier.load(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


def test_a_newer_version_is_refused(model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(classifier, "MODEL_FILE", replace(MODEL_FILE, version=3))
        model.save(tmp_path / "model")
    with pytest.raises(ModelError, match=r"version 3.*upgrade"):
        VoiceClassifier.load(tmp_path / "model")


def test_a_failed_save_keeps_the_old_model(model, tmp_path, monkeypatch):
    path = tmp_path / "model"
    model.save(path)
    before = path.read_bytes()
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ModelError, match="No space left"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_no_changed_byte_goes_unnoticed(tmp_path, probes):
    original, rng = (FIXTURES / MODELS[0]).read_bytes(), np.random.default_rng(0)
    for place in (2 ** rng.uniform(0, np.log2(len(original)), 300)).astype(int) - 1:
        damaged = bytearray(original)
        damaged[place] ^= 1 << rng.integers(8)
        (tmp_path / "model").write_bytes(damaged)
        with pytest.raises(ModelError):
            VoiceClassifier.load(tmp_path / "model")


ARRAY_FAULTS = [
    lambda array: array[:-1],
    lambda array: array[..., :1],
    lambda array: array[:0],
    lambda array: array.T,
    lambda array: array[None],
    lambda array: array.ravel()[0],
    lambda array: -array,
    lambda array: array * 0,
    lambda array: array * np.nan,
    lambda array: array * 1e30,
    lambda array: array.astype(np.int8),
    lambda array: array > 0,
]
SETTING_FAULTS = [None, -1, 10**30, 0.7, "", "svm", [], ["b", "a"], [[1], [2]], [None, 1], {"a": 1}]


@pytest.mark.parametrize("name", [*MODELS, "new"])
@pytest.mark.filterwarnings("ignore")
def test_wrong_contents_under_a_right_checksum_are_refused_or_harmless(
    name, tmp_path, probes, model
):
    rng, refused = np.random.default_rng(0), 0
    model.save(tmp_path / "new")
    for _ in range(120):
        settings, arrays = MODEL_FILE.read((FIXTURES if name in MODELS else tmp_path) / name)
        key = rng.choice(sorted([*arrays, *settings]))
        part = arrays if key in arrays else settings
        if rng.random() < 0.1:
            del part[key]
        elif part is arrays:
            arrays[key] = ARRAY_FAULTS[rng.integers(len(ARRAY_FAULTS))](arrays[key])
        else:
            settings[key] = SETTING_FAULTS[rng.integers(len(SETTING_FAULTS))]
        MODEL_FILE.write(tmp_path / "model", settings, arrays)
        try:
            model = VoiceClassifier.load(tmp_path / "model")
        except ModelError:
            refused += 1
            continue
        chances = model.predict_proba(probes[:1], ages=[50], sexes=["f"])
        assert chances.sum() == pytest.approx(1)
    assert refused > 60
