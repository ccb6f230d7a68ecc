"""ONNX Runtime, on a graph that can reach nothing outside itself."""

import os
from collections.abc import Iterator
from typing import Any

from speakerid.errors import MissingExtraError, ModelError
from speakerid.network.files import NetworkFile

# Its wheels report their use to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

try:
    import onnx
    import onnxruntime
    from google.protobuf.message import DecodeError, Message
except ImportError as error:
    raise MissingExtraError.for_extra("neural", "a network needs ONNX Runtime") from error

_ONLY_FATAL_LOGS = 4


def open_session(file: NetworkFile) -> Any:
    """Return a session that runs on its caller's thread, so that threads may share it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _ONLY_FATAL_LOGS
    # Left to guess, it would take some files for its own format, which has not been checked.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    graph = vetted_graph(file)
    try:
        return onnxruntime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # Its errors have no base of their own.
        raise ModelError(f"{file.source}: ONNX Runtime cannot load it: {error}") from None


def vetted_graph(file: NetworkFile) -> bytes:
    """Return the graph as it is run, or refuse it."""
    if file.content.startswith(b"version https://git-lfs"):
        raise ModelError(f"{file.source}: it is a Git LFS pointer; fetch it with git lfs pull")
    try:
        model = onnx.ModelProto.FromString(file.content)
    except DecodeError:
        raise ModelError(f"{file.source}: it is not an ONNX file, or it is cut short") from None
    if not model.graph.node:
        raise ModelError(f"{file.source}: it is not an ONNX file, or it is cut short")
    model.DiscardUnknownFields()  # The runtime may know of some that we cannot look into.
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise ModelError(
                f"{file.source}: it keeps data in other files, which speakerid never reads; "
                "export it as one file"
            )
        if isinstance(part, onnx.NodeProto) and part.op_type == "AveragePool":
            _average_frames_only(part)
    return model.SerializeToString()


def _parts(message: Message) -> Iterator[Message]:
    """Yield every message within: tensors also lie in attributes, branches and functions."""
    yield message
    if not isinstance(message, onnx.TensorProto):
        for field, value in message.ListFields():
            if field.message_type:
                for part in [value] if isinstance(value, Message) else value:
                    yield from _parts(part)


def _average_frames_only(pool: Any) -> None:
    """Say that a pool without padding counts none, which is all one in PyTorch.

    Some releases of ONNX Runtime, such as 1.28, otherwise count what the last window overhangs.
    That moves CAM++'s embeddings to a cosine of 0.8, so an upgrade would spoil a bank.
    """
    settings = {setting.name: setting for setting in pool.attribute}
    padded = "pads" in settings and any(settings["pads"].ints)
    padded |= "auto_pad" in settings and settings["auto_pad"].s.startswith(b"SAME")
    if not padded and "count_include_pad" in settings:
        settings["count_include_pad"].i = 0
