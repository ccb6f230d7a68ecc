"""Reading VoxCeleb's and Kaldi's trial lists, and writing a score for each trial."""

import os
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import ManifestError
from speakerid.manifest import find_file

MAX_LINES = 20_000_000
MAX_LINE_LENGTH = 1_000_000
PROBLEMS_SHOWN = 20

_WORDS = {"target": True, "nontarget": False, "tgt": True, "imp": False}
_LABELS = _WORDS | {"1": True, "0": False}

Table = dict[str, str]
"""From the first word of each line to the rest of it."""


@dataclass(frozen=True)
class TrialList:
    """Trial i tries the test `test[i]` against the model `model[i]`."""

    model: NDArray[np.intc]
    test: NDArray[np.intc]
    is_target: NDArray[np.bool_] | None
    """None for a list without its key."""
    model_names: list[str]
    test_names: list[str]
    files: list[Path]
    """Each recording once, however many names it has."""
    model_files: list[list[int]]
    test_file: NDArray[np.intp]

    def write_scores(self, path: Path, scores: NDArray[np.floating]) -> None:
        """Write "MODEL TEST SCORE" for each trial, in the list's order."""
        models, tests = self.model_names, self.test_names
        gap = "\t" if any(" " in name for name in chain(models, tests)) else " "
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(
                f"{models[model]}{gap}{tests[test]}{gap}{score:.4f}\n"
                for model, test, score in zip(
                    self.model.data, self.test.data, scores.data, strict=True
                )
            )


def read_trials(
    path: Path,
    *,
    root: Path | None = None,
    wav_scps: Sequence[Path] = (),
    models: Path | None = None,
) -> TrialList:
    """Read lines of "1 ENROL TEST", "ENROL TEST target" or "ENROL TEST".

    A name is a key of one of the `wav_scps`. With none, it is a path below `root`, by default the
    list's folder, or else a key of a wav.scp beside the list.
    `models` has lines of "MODEL TAKE TAKE ...", like a spk2utt.
    """
    model_names, test_names, model, test, is_target = _read_pairs(path)
    beside = path.with_name("wav.scp")
    if not wav_scps and beside.is_file() and not find_file(root or path.parent, test_names[0]):
        wav_scps = [beside]
    scp = _read_tables(wav_scps)
    takes = _read_tables([models] if models else [])
    # Kaldi's tools take a wav.scp's paths from where they are run.
    folders = [root] if root else [Path(), *(s.parent for s in wav_scps)] if scp else [path.parent]
    files: dict[Path, int] = {}
    problems: list[str] = []

    @cache
    def number(name: str) -> int:
        try:
            return files.setdefault(_recording(name, scp, folders), len(files))
        except ManifestError as error:
            problems.append(f"{name}: {error}")
            return -1

    model_files = [_numbers(takes.get(name), name, number) for name in model_names]
    test_file = np.array([number(name) for name in test_names])
    if problems:
        more = ["..."] if problems[PROBLEMS_SHOWN:] else []
        raise ManifestError(
            f"{path}: {len(problems):,} of its recordings cannot be found. Paths are relative to "
            f"{folders[0].absolute()}; see --root, --wav-scp and --models:\n  "
            + "\n  ".join(problems[:PROBLEMS_SHOWN] + more)
        )
    return TrialList(
        model, test, is_target, model_names, test_names, list(files), model_files, test_file
    )


def _numbers(takes: str | None, name: str, number: Callable[[str], int]) -> list[int]:
    return list(dict.fromkeys(map(number, _fields(takes) if takes else [name])))


def _recording(name: str, scp: Table, folders: Sequence[Path]) -> Path:
    if scp and name not in scp:
        raise ManifestError("it is in no wav.scp")
    text = scp.get(name, name)
    if scp and "|" in (text[0], text[-1]):
        raise ManifestError(
            "its wav.scp entry is a command, and none is ever run; give the file's own path, "
            "whatever its format"
        )
    for folder in folders:
        if file := find_file(folder, text):
            return Path(os.path.realpath(file))
    raise ManifestError(f"there is no file {text}" if scp else "there is no such file")


def _read_pairs(
    path: Path,
) -> tuple[list[str], list[str], NDArray[np.intc], NDArray[np.intc], NDArray[np.bool_] | None]:
    """Return the names of models and tests, each trial's two numbers, and the labels."""
    lines = _lines(path)
    if not (first := next(lines, None)):
        raise ManifestError(f"{path}: it has no trials")
    form, label_at = _form(_fields(first[1]))
    models: dict[str, int] = {}
    tests: dict[str, int] = {}
    model, test, labels = array("i"), array("i"), bytearray()
    for line, text in chain([first], lines):
        fields = _fields(text)
        try:
            if label_at is not None:
                labels.append(_LABELS[fields.pop(label_at).lower()])
            model_name, test_name = fields
        except (LookupError, ValueError):
            raise ManifestError(
                f"{path}: line {line} is not {form}: {text[:200]!r}. If names have spaces, put "
                "tabs between the fields"
            ) from None
        model.append(models.setdefault(model_name, len(models)))
        test.append(tests.setdefault(test_name, len(tests)))
    is_target = np.array(labels, np.uint8).astype(bool) if labels else None
    return list(models), list(tests), np.array(model), np.array(test), is_target


def _form(fields: list[str]) -> tuple[str, int | None]:
    """Describe the form of a list's first line, and say which field is the label."""
    if len(fields) == 2:
        return '"ENROL TEST", as the first is', None
    last = fields[-1].lower()
    # A model may be called 1, and so may a test.
    if last in _WORDS or (last in _LABELS and fields[0] not in _LABELS):
        return '"ENROL TEST target" or "ENROL TEST nontarget"', 2
    return '"1 ENROL TEST", "0 ENROL TEST" or, throughout, "ENROL TEST target"', 0


def _read_tables(paths: Sequence[Path]) -> Table:
    table: Table = {}
    for path in paths:
        for line, text in _lines(path):
            key, *rest = text.split(maxsplit=1)
            if not rest:
                raise ManifestError(f"{path}: line {line}: nothing follows {key[:200]!r}")
            if table.setdefault(key, rest[0]) != rest[0]:
                raise ManifestError(
                    f"{path}: line {line}: {key!r} was given before, as {table[key][:200]!r}"
                )
    return table


def _fields(text: str) -> list[str]:
    """Split at tabs if there are any, so that names may have spaces."""
    if "\t" in text and " " in text:
        return [name for field in text.split("\t") if (name := field.strip())]
    return text.split()


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, trimmed, with its number."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for line, text in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1):
                if line > MAX_LINES or len(text) == MAX_LINE_LENGTH:
                    raise ManifestError(
                        f"{path}: it is past the limit of {MAX_LINES:,} lines, each of under "
                        f"{MAX_LINE_LENGTH:,} characters"
                    )
                if text := text.strip():
                    yield line, text
    except UnicodeDecodeError:
        raise ManifestError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise ManifestError(f"{path}: it cannot be read ({error.strerror})") from None
