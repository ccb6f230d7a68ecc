"""The model file: JSON, which keeps every bit of a float64 and cannot run code."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Set
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmmcore.chain import checked_chain
from hmmcore.parameters import Family, Parameters
from hmmcore.training import Removal, TrainingReport

FORMAT, VERSION = "hmmcore", 2


class SavedModel(NamedTuple):
    kind: str
    settings: Mapping[str, Any]
    parameters: Parameters[Any]
    report: TrainingReport | None


def write_model(path: str | os.PathLike[str], model: SavedModel) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    settings, chain = dict(model.settings), model.parameters.chain
    if not isinstance(settings["random_state"], int | np.integer):
        settings["random_state"] = None
    document = {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.kind,
        "settings": settings,
        "report": None if model.report is None else vars(model.report),
        "startprob": chain.startprob,
        "transmat": chain.transmat,
        "end_states": chain.end_states,
        **vars(model.parameters.emissions),
    }
    text = json.dumps(document, allow_nan=False, default=_as_list)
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


def read_model(path: str | os.PathLike[str], kind: str, family: type[Family]) -> SavedModel:
    content = Path(path).read_bytes()
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        if document["version"] == 1:
            document["covariance_type"] = "diag"
        elif document["version"] != VERSION:
            raise ValueError(
                f"it has format version {document['version']!r} and this release reads up to "
                f"{VERSION}; upgrade to open it"
            )
        if document["kind"] != kind:
            raise ValueError(f"it does not hold a {kind}; its kind is {document['kind']!r}")
        emissions = family.checked(*(document[field.name] for field in fields(family)))
        moves = (document[name] for name in ("startprob", "transmat", "end_states"))
        return SavedModel(
            kind,
            dict(document["settings"]),
            Parameters(checked_chain(emissions.n_states, *moves), emissions),
            None if document["report"] is None else _report(document["report"]),
        )
    except (KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a usable hmmcore model: {cause}") from error


def _as_list(value: Any) -> Any:
    return sorted(value) if isinstance(value, Set) else np.asarray(value).tolist()


def _report(entry: Mapping[str, Any]) -> TrainingReport:
    return TrainingReport(
        entry["reason"],
        tuple(map(float, entry["log_likelihoods"])),
        tuple(map(Removal._make, entry["pruned"])),
    )
