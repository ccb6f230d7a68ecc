"""Tiny ONNX networks with the shape of a real one."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHERPA = {"sample_rate": "16000", "language": "none", "output_dim": "32"}
THREE_D = SHERPA | {
    "framework": "3d-speaker",
    "normalize_samples": "1",
    "feature_normalize_type": "global-mean",
}
WESPEAKER = SHERPA | {"framework": "wespeaker", "normalize_samples": "0"}


def graph(nodes, weights=(), *, name="x", shape=("N", "T", 80), metadata=None):
    """The nodes lead from "in" to "out"."""
    model = helper.make_model(
        helper.make_graph(
            [helper.make_node("Identity", [name], ["in"]), *nodes],
            "tiny",
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(np.float32(array), key) for key, array in weights],
        ),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    helper.set_model_props(model, metadata or {})
    return model


def projection(seed=0, dimensions=32):
    return np.random.default_rng(seed).normal(size=(80, dimensions)) / 9


def tiny(seed=0, dimensions=32, **options):
    """The mean of rectified random projections: it hears a little of a voice."""
    nodes = [
        helper.make_node("MatMul", ["in", "w"], ["projected"]),
        helper.make_node("Relu", ["projected"], ["rectified"]),
        helper.make_node("ReduceMean", ["rectified"], ["out"], axes=[1], keepdims=0),
    ]
    return graph(nodes, [("w", projection(seed, dimensions))], **options)


def saved(model, path):
    path.write_bytes(model.SerializeToString())
    return path


def elsewhere(name, location):
    """A tensor of 80 × 32 whose numbers are in another file."""
    tensor = numpy_helper.from_array(np.zeros((80, 32), np.float32), name)
    onnx.external_data_helper.set_external_data(tensor, location)
    tensor.ClearField("raw_data")
    return tensor
