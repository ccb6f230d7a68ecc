import os
import subprocess
import sys

import numpy as np
import pytest
import sherpa_onnx
from onnx import TensorProto, helper

import speakerid
from speakerid import ModelError, SettingsError
from speakerid.network.embedder import Embedder
from speakerid.network.files import read_network
from speakerid.synthetic import Voice
from tests.network import graphs

SAMPLES = Voice.from_seed(1).say()[0].astype(np.float32)


@pytest.fixture
def load(tmp_path):
    return lambda model, features=None: Embedder(
        read_network(graphs.saved(model, tmp_path / "network.onnx")), features
    )


def kaldi_fbank(samples, window):
    """Kaldi's recipe, as torchaudio gives it to both makers."""
    frames = np.lib.stride_tricks.sliding_window_view(np.float64(samples), 400)[::160]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - 0.97 * np.c_[frames[:, 0], frames[:, :-1]]
    power = np.abs(np.fft.rfft(frames * window, 512)) ** 2
    mels = np.log1p(np.fft.rfftfreq(512, 1 / 16000) / 700)
    centres, step = np.linspace(*np.log1p([20 / 700, 8000 / 700]), 82, retstep=True)
    triangles = np.maximum(1 - np.abs(mels[:, None] - centres[1:-1]) / step, 0)
    return np.log(np.maximum(power @ triangles, np.finfo(np.float32).eps))


@pytest.mark.parametrize(
    ("options", "scale", "window"),
    [
        ({"name": "feature"}, 1, np.hanning(400) ** 0.85),
        ({"metadata": graphs.THREE_D}, 1, np.hanning(400) ** 0.85),
        ({"name": "feats"}, 2**15, np.hamming(400)),
        ({"metadata": graphs.WESPEAKER}, 2**15, np.hamming(400)),
    ],
)
def test_a_network_gets_the_features_of_its_makers(load, options, scale, window):
    quiet = SAMPLES / 100  # The floor of the log then tells the two scales apart.
    frames = kaldi_fbank(quiet * scale, window)
    expected = np.maximum((frames - frames.mean(axis=0)) @ graphs.projection(), 0).mean(axis=0)
    np.testing.assert_allclose(load(graphs.tiny(**options)).embed(quiet), expected, atol=1e-3)


@pytest.mark.parametrize("metadata", [graphs.THREE_D, graphs.WESPEAKER])
def test_its_features_give_the_embeddings_of_sherpa_onnx(load, metadata):
    ours = load(graphs.tiny(metadata=metadata), "sherpa-onnx")
    theirs = sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=ours.source)
    )
    stream = theirs.create_stream()
    stream.accept_waveform(16000, SAMPLES)
    stream.input_finished()
    expected = theirs.compute(stream)
    np.testing.assert_allclose(ours.embed(SAMPLES), expected, atol=1e-3)
    by_default = speakerid.embed((SAMPLES, 16000), embedder=ours.source)
    np.testing.assert_allclose(by_default[0], expected, atol=1e-3)


def test_a_pool_that_overhangs_averages_only_what_is_there(load):
    pool = {"kernel_shape": [100], "strides": [100], "ceil_mode": 1, "count_include_pad": 1}
    nodes = [
        helper.make_node("Transpose", ["in"], ["bands"], perm=[0, 2, 1]),
        helper.make_node("Abs", ["bands"], ["sizes"]),
        helper.make_node("AveragePool", ["sizes"], ["out"], **pool),
    ]
    frames = np.tile(np.float32([[1], [-1]]), (20, 80))
    np.testing.assert_allclose(load(graphs.graph(nodes)).embed_frames(frames), 1)


def _in_weights(model, tensor):
    model.graph.initializer[0].CopyFrom(tensor)


def _in_a_constant(model, tensor):
    del model.graph.initializer[:]
    model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=tensor))


def _in_a_branch(model, tensor):
    result = [helper.make_tensor_value_info("w", TensorProto.FLOAT, None)]
    branch = helper.make_graph([], "branch", [], result, [tensor])
    model.graph.node.append(
        helper.make_node("If", ["in"], ["y"], then_branch=branch, else_branch=branch)
    )


def _in_a_function(model, tensor):
    nodes = [helper.make_node("Constant", [], ["y"], value=tensor)]
    model.functions.append(helper.make_function("own", "f", [], ["y"], nodes, []))


def _in_sparse_weights(model, tensor):
    model.graph.sparse_initializer.add().values.CopyFrom(tensor)


@pytest.mark.parametrize(
    "place", [_in_weights, _in_a_constant, _in_a_branch, _in_a_function, _in_sparse_weights]
)
def test_a_network_cannot_have_another_file_read(load, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other").write_bytes(bytes(80 * 32 * 4))
    model = graphs.tiny()
    place(model, graphs.elsewhere("w", "other"))
    with pytest.raises(ModelError, match="keeps data in other files"):
        load(model)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (graphs.tiny(shape=("N", 200, 80)), r"it takes \('N', 200, 80\)"),
        (graphs.tiny(shape=("N", 80)), r"it takes \('N', 80\)"),
        (graphs.tiny(metadata={"framework": "nemo"}), "from 'nemo'"),
        (graphs.tiny(metadata={"sample_rate": "8000"}), "at 8000 Hz"),
        (graphs.graph([helper.make_node("Relu", ["in"], ["out"])]), "not one vector"),
        (graphs.graph([helper.make_node("Nonsense", ["in"], ["out"])]), "cannot load it"),
        (
            graphs.graph(
                [
                    helper.make_node("Log", ["in"], ["logs"]),
                    helper.make_node("ReduceMean", ["logs"], ["out"], axes=[1]),
                ]
            ),
            "NaN",
        ),
    ],
    ids=range(7),
)
def test_another_kind_of_network_is_refused_with_the_cause(load, model, cause):
    with pytest.raises(ModelError, match=cause):
        load(model).embed(SAMPLES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an ONNX file"),
        (b"<!DOCTYPE html>", "not an ONNX file"),
        (graphs.tiny().SerializeToString()[:5000], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
    ids=range(4),
)
def test_a_failed_download_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "network.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        Embedder(read_network(tmp_path / "network.onnx"))


def test_what_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(ModelError, match="no such file"):
        read_network(tmp_path / "gone.onnx")
    with pytest.raises(ModelError, match="a folder"):
        read_network(tmp_path)
    for source in (7, "https://example.com/a.onnx", "hf://owner/repo", "hf://owner/repo/../a"):
        with pytest.raises(SettingsError, match="hf://OWNER/REPO/FILE"):
            read_network(source)


def test_onnx_runtime_loads_with_its_telemetry_off():
    script = """
import os, sys
sys.addaudithook(
    lambda event, args: event == "import" and args[0] == "onnxruntime"
    and (print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True), os._exit(0))
)
import speakerid.network.runtime
"""
    environment = {key: x for key, x in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"1"
