"""A model on disk: safetensors arrays under a JSON header, neither of which can hold code."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from speakerid.drafts import draft_of
from speakerid.errors import ModelError, SpeakerIdError
from speakerid.locked_files import is_locked

Arrays = Mapping[str, NDArray[Any]]

MAX_BYTES = 64 * 2**20

# AttributeError is what the library makes of a type that NumPy lacks.
_MALFORMED = (
    safetensors.SafetensorError,
    AttributeError,
    KeyError,
    TypeError,
    ValueError,
    RecursionError,
)


@dataclass(frozen=True)
class ModelFile:
    """Reads and writes one kind of model, such as "voice model", in its newest version."""

    kind: str
    version: int
    max_bytes: int = MAX_BYTES
    error: type[SpeakerIdError] = ModelError
    earlier_versions: tuple[int, ...] = ()
    """Those that are read too. The caller tells them by their arrays."""

    def check_destination(self, path: Path) -> None:
        """Refuse, before any training, a missing folder or a file of another kind."""
        if not path.absolute().parent.is_dir():
            raise self.error(f"{path}: there is no such folder")
        self._check_replaceable(path)
        if path.exists() and path.stat().st_size:
            try:
                self.read(path)
            except self.error:
                raise self.error(
                    f"{path}: it is not a {self.kind}, so it will not be replaced"
                ) from None

    def write(
        self,
        path: str | os.PathLike[str],
        settings: dict[str, Any],
        arrays: Arrays,
        *,
        replace: bool = True,
    ) -> None:
        """Write the whole file or leave the old one. Only its owner may read it."""
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        text = json.dumps(settings)
        header = {
            "format": f"speakerid {self.kind}",
            "version": str(self.version),
            "settings": text,
            "sha256": digest(text, arrays),
        }
        content = safetensors.numpy.save(arrays, header)
        if len(content) > self.max_bytes:
            raise self.error(f"{path}: a {self.kind} must be under {self.max_bytes >> 20:,} MB")
        try:
            self._check_replaceable(Path(path))
            with draft_of(Path(path), replace=replace) as draft:
                draft.write_bytes(content)
        except OSError as error:
            raise self.error(f"{path}: it cannot be written ({error.strerror})") from None

    def read(self, path: str | os.PathLike[str]) -> tuple[dict[str, Any], Arrays]:
        """Return the settings and arrays, or raise the error with the cause."""
        noun = self.kind.split()[-1]
        try:
            if not Path(path).is_file():
                raise self.error(f"{path}: there is no such {noun} file")
            status = Path(path).stat()
            if is_locked(status):
                raise self.error(f"{path}: it is a speaker bank, not a {self.kind}")
            if status.st_size > self.max_bytes:
                raise self.error(
                    f"{path}: it is not a {self.kind}, which is under {self.max_bytes >> 20:,} MB"
                )
            with safetensors.safe_open(path, "numpy") as file:
                header = file.metadata() or {}
                if header.get("format") != f"speakerid {self.kind}":
                    raise self.error(f"{path}: it is not a {self.kind}")
                if header.get("version") not in [*map(str, (self.version, *self.earlier_versions))]:
                    raise self.error(
                        f"{path}: it is a version {header.get('version')} {noun}, and this release "
                        f"reads version {self.version}; upgrade speakerid"
                    )
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if header["sha256"] != digest(header["settings"], arrays):
                raise self.error(f"{path}: the {noun} is damaged: its checksum does not match")
            return json.loads(header["settings"]), arrays
        except OSError as error:
            raise self.error(f"{path}: it cannot be read ({error})") from None
        except _MALFORMED:
            raise self.error(f"{path}: it is not a {self.kind}, or it is damaged") from None

    def _check_replaceable(self, path: Path) -> None:
        """Writing renames a draft over the path, which would destroy /dev/null, for one."""
        if path.exists() and not path.is_file():
            raise self.error(f"{path}: it cannot be written (it is a folder, a device or a pipe)")


def nest(name: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """Put arrays under a name."""
    return {f"{name}.{key}": array for key, array in arrays.items()}


def section(name: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """Return the arrays that were put under a name; there may be none."""
    prefix = f"{name}."
    return {key[len(prefix) :]: array for key, array in arrays.items() if key.startswith(prefix)}


def digest(settings: str, arrays: Arrays) -> str:
    """Return the checksum of a model."""
    total = hashlib.sha256(settings.encode())
    for name, array in sorted(arrays.items()):
        total.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        total.update(array.tobytes())
    return total.hexdigest()
