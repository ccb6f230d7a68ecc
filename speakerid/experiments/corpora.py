"""From a public corpus, as downloaded, to the recordings and manifest of one of our protocols."""

import fnmatch
import functools
import os
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from speakerid.errors import AudioError, ManifestError
from speakerid.experiments.catalogue import PROTOCOLS
from speakerid.tables import Record, read_table, write_table

_TELEPHONE = {"format": "RAW", "subtype": "ULAW", "samplerate": 8000, "channels": 1}


def prepare_corpus(protocol: str, download: Path, folder: Path) -> Path:
    """Copy a protocol's recordings from below `download` into `folder`; return their manifest."""
    records = read_table(
        PROTOCOLS[protocol],
        required=("file", "speaker"),
        optional=("role", "phrase", "seconds", "crc32"),
    )
    originals = _locate(records, download)
    folder.mkdir(parents=True, exist_ok=True)
    columns = [name for name in ("speaker", "role", "phrase") if name in records[0].cells]
    rows = []
    for record, original in zip(records, originals, strict=True):
        samples, rate = _read(original)
        if seconds := record.cells.get("seconds"):
            samples = samples[: round(float(seconds) * rate)]
        # Speech Commands gives one name to recordings of different words.
        name = f"{record.line:04d}-{original.stem}.flac"
        soundfile.write(folder / name, samples, rate)
        rows.append([name, *(record.cells[column] for column in columns)])
    write_table(folder / "manifest.csv", ["path", *columns], rows)
    return folder / "manifest.csv"


def _locate(records: list[Record], download: Path) -> list[Path]:
    by_name: defaultdict[str, list[Path]] = defaultdict(list)
    # Large corpora often live on another disk, behind a link.
    for parent, _, names in os.walk(download, followlinks=True):
        for name in names:
            by_name[name].append(Path(parent, name))

    @functools.cache
    def by_checksum(pattern: str) -> dict[str, Path]:
        paths = (path for name in fnmatch.filter(by_name, pattern) for path in by_name[name])
        return {f"{zlib.crc32(_read(path)[0].astype('<i2').tobytes()):08x}": path for path in paths}

    def find(record: Record) -> Path | None:
        file = record.cells["file"]
        if checksum := record.cells.get("crc32"):
            return by_checksum(file).get(checksum)
        return min((path for path in by_name[Path(file).name] if path.match(file)), default=None)

    found = [find(record) for record in records]
    if missing := [r.cells["file"] for r, path in zip(records, found, strict=True) if not path]:
        raise ManifestError(
            f"{download} lacks {len(missing)} of the protocol's {len(records)} recordings, such as "
            f"{missing[0]}; name the folder into which the whole corpus was unpacked"
        )
    return list(filter(None, found))


def _read(path: Path) -> tuple[NDArray[np.int16], int]:
    """Read the samples exactly as stored, since the copies must have the same bits."""
    try:
        return soundfile.read(path, dtype="int16", **(_TELEPHONE if path.suffix == ".ulaw" else {}))
    except soundfile.SoundFileError as error:
        raise AudioError(f"{path}: not a recording; was it cloned without Git LFS?") from error
