"""Where a network's file is: on this disk, or on the Hugging Face hub."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from speakerid.errors import MissingExtraError, ModelError, SettingsError
from speakerid.locked_files import is_locked

Source = str | os.PathLike[str]
"""A path, or hf://OWNER/REPO/FILE with an optional @REVISION after REPO."""

MAX_BYTES = 2**30

_HUB_ADDRESS = re.compile(
    r"hf://(?P<repo>[\w.-]+/[\w.-]+)(@(?P<revision>[\w.-]+))?(?P<file>(/[^./\\][^/\\]*)+)", re.ASCII
)


@dataclass(frozen=True)
class NetworkFile:
    """A file's content, read once so that what was hashed is what runs."""

    source: str
    """An absolute path, or a hub address with its commit, which finds the same file again."""
    content: bytes
    sha256: str


def read_network(source: Source, *, download: bool = True) -> NetworkFile:
    """Read a network's file. The hub is asked only if its cache lacks it, and if we `download`."""
    if not isinstance(source, str | os.PathLike) or "\0" in os.fspath(source):
        raise SettingsError(
            f"an embedder is an ONNX file's path or hf://OWNER/REPO/FILE; got {source!r}"
        )
    source = os.fspath(source)
    if source.startswith("hf:"):
        path, source = _from_hub(source, download=download)
    elif "://" in source:
        raise SettingsError(f"{source}: download it first, or give it as hf://OWNER/REPO/FILE")
    else:
        path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111  (Path's refuses "~a.onnx")
        source = str(path)
    try:
        content = _read(path)
    except OSError as error:
        raise ModelError(f"{source}: it cannot be read ({error.strerror})") from None
    return NetworkFile(source, content, hashlib.sha256(content).hexdigest())


def locate(source: Source) -> str:
    """Return the source by which workers, wherever they were started, find the same file."""
    return read_network(source).source


def _read(path: Path) -> bytes:
    if not path.exists():
        raise ModelError(f"{path}: there is no such file")
    if not path.is_file():
        raise ModelError(f"{path}: it is a folder, a device or a pipe, not an ONNX file")
    status = path.stat()
    if is_locked(status):
        raise ModelError(f"{path}: it is a speaker bank, not an ONNX file")
    if status.st_size > MAX_BYTES:
        raise ModelError(f"{path}: it is larger than the limit of {MAX_BYTES >> 30} GB")
    return path.read_bytes()


def _from_hub(address: str, *, download: bool) -> tuple[Path, str]:
    """Return the file in the hub's cache, and its address at the commit that it came from."""
    if not (parts := _HUB_ADDRESS.fullmatch(address)):
        raise SettingsError(f"a hub address is hf://OWNER/REPO/FILE; got {address!r}")
    try:
        import huggingface_hub as hub
    except ImportError as error:
        raise MissingExtraError.for_extra("neural", "a network needs ONNX Runtime") from error

    repo, revision, file = parts["repo"], parts["revision"], parts["file"][1:]
    try:
        found = hub.try_to_load_from_cache(repo, file, revision=revision)
        if not isinstance(found, str):
            if not download:
                raise ModelError(f"{address}: it is not in this machine's hub cache")
            found = hub.hf_hub_download(repo, file, revision=revision)
    except (OSError, ValueError, hub.errors.EntryNotFoundError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise ModelError(
            f"{address}: it cannot be downloaded ({cause}); check the address, or fetch the file "
            "yourself and give its path"
        ) from error
    commit = Path(found).parents[file.count("/")].name
    return Path(found), f"hf://{repo}@{commit}/{file}"
