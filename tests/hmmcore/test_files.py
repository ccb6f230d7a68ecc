import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmmcore import GMM, GMMHMM
from tests.hmmcore.reference import Reference, bits, phrase_takes

VERSION_1 = Path(__file__).with_name("model_v1.json")
FRAMES = np.linspace(-2, 2, 24).reshape(12, 2)


@pytest.mark.parametrize(
    "model",
    [
        GMM(np.int64(3), min_covar=np.full(4, 0.1), random_state=np.random.default_rng(0)),
        GMMHMM(3, [2, 8, 4], prune_threshold=0.12),
        GMMHMM(2, 2, topology=np.ones((2, 2), bool), tol=None, max_iter=3),
    ],
)
def test_a_saved_model_gives_the_same_bits(rng, tmp_path, model):
    X, lengths = phrase_takes(rng)
    model.fit(X, lengths).save(tmp_path / "모델")
    loaded = type(model).load(tmp_path / "모델")
    assert bits(loaded) == bits(model)
    assert (loaded.score(X), loaded.report_) == (model.score(X), model.report_)
    assert (loaded.n_mix, loaded.tol) == (model.n_mix, model.tol)
    assert [path.name for path in tmp_path.iterdir()] == ["모델"]


def test_the_first_format_still_opens():
    document = json.loads(VERSION_1.read_text())
    reference = Reference(*(np.array(document[name]) for name in Reference.__dataclass_fields__))
    model = GMMHMM.load(VERSION_1)
    assert model.score(FRAMES) == pytest.approx(reference.score(FRAMES), rel=1e-6)
    assert len(model.report_.pruned) == np.count_nonzero(model.weights_ == 0) > 0


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    (path := tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        GMMHMM.load(VERSION_1).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a usable"),
        (pickle.dumps(GMM()), "not a usable"),
        (b"[" * 100_000, "not a usable"),
        (b"{}", "has no 'format'"),
        (b'{"format": "hmmcore", "version": 3}', "version 3 .* upgrade"),
        (VERSION_1.read_bytes()[:-40], "not a usable"),
        (VERSION_1.read_bytes().replace(b'"GMMHMM"', b'"GMM"'), "does not hold a GMMHMM"),
        (VERSION_1.read_bytes().replace(b'"tol"', b'"self"'), "has settings that"),
    ],
    ids=[
        "empty",
        "pickle",
        "nested",
        "foreign",
        "newer",
        "truncated",
        "other kind",
        "other settings",
    ],
)
def test_other_files_are_refused_by_name(tmp_path, content, cause):
    (path := tmp_path / "odd.json").write_bytes(content)
    with pytest.raises(ValueError, match=rf"odd\.json .*{cause}"):
        GMMHMM.load(path)


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.just(10**400)
    | st.floats()
    | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=5,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.data())
def test_a_file_with_any_value_changed_works_or_is_refused(tmp_path_factory, data):
    parent = document = json.loads(VERSION_1.read_text())
    while True:
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
        if not isinstance(parent[key], dict | list) or data.draw(st.integers(0, 3)) == 3:
            break
        parent = parent[key]
    parent[key] = data.draw(json_values)
    (path := tmp_path_factory.getbasetemp() / "changed.json").write_text(json.dumps(document))
    try:
        score = GMMHMM.load(path).score(FRAMES)
    except ValueError:
        return
    assert score < np.inf
