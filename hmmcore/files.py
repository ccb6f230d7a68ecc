"""The model file: JSON, which keeps every bit of a float64 and cannot run code."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmmcore.parameters import Parameters, checked_parameters
from hmmcore.training import Removal, TrainingReport

FORMAT, VERSION = "hmmcore", 1
_ARRAYS = ("startprob", "transmat", "weights", "means", "covars")


class SavedModel(NamedTuple):
    kind: str
    settings: Mapping[str, Any]
    parameters: Parameters
    report: TrainingReport | None


def write_model(path: str | os.PathLike[str], model: SavedModel) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    settings = dict(model.settings)
    if not isinstance(settings["random_state"], int | np.integer):
        settings["random_state"] = None
    document = {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.kind,
        "settings": settings,
        "report": None if model.report is None else vars(model.report),
        "end_states": np.flatnonzero(model.parameters.endprob),
        **{name: getattr(model.parameters, name) for name in _ARRAYS},
    }
    text = json.dumps(document, allow_nan=False, default=lambda value: np.asarray(value).tolist())
    target = Path(path)
    draft = target.with_name(f"{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read_model(path: str | os.PathLike[str]) -> SavedModel:
    content = Path(path).read_bytes()
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        if document["version"] != VERSION:
            raise ValueError(
                f"it has format version {document['version']!r} and this release reads "
                f"{VERSION}; upgrade to open it"
            )
        startprob, transmat, weights, means, covars = (document[name] for name in _ARRAYS)
        return SavedModel(
            document["kind"],
            dict(document["settings"]),
            checked_parameters(startprob, transmat, weights, means, covars, document["end_states"]),
            None if document["report"] is None else _report(document["report"]),
        )
    except (KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a usable hmmcore model: {cause}") from error


def _report(fields: Mapping[str, Any]) -> TrainingReport:
    return TrainingReport(
        fields["reason"],
        tuple(map(float, fields["log_likelihoods"])),
        tuple(map(Removal._make, fields["pruned"])),
    )
