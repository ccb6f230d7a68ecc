"""The forms that a recording may take, and how each gives its samples."""

import io
import mmap
import os
import stat
from collections.abc import Iterable
from numbers import Real
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerid.audio.containers import Content
from speakerid.audio.decoding import decode
from speakerid.audio.joining import Channels
from speakerid.audio.limits import MAX_STREAM_BYTES, check_size
from speakerid.audio.raw import RawAudio
from speakerid.errors import AudioError
from speakerid.locked_files import is_locked

Recording: TypeAlias = (
    str | os.PathLike[str] | bytes | BinaryIO | RawAudio | tuple[ArrayLike, float]
)
"""A path, bytes or a binary file object, any of those as `RawAudio`, or `(samples, rate)`."""

# A larger file, such as a video, is mapped, and only the parts that are needed are read. A small
# one is not, because a mapped file that another program shortens takes the process down.
_LARGEST_READ = 2**25


def recording_name(recording: Recording) -> str:
    """Return what messages call a recording."""
    recording = _source(recording)
    if isinstance(recording, str | os.PathLike):
        return os.fsdecode(recording) or "recording"
    name = getattr(recording, "name", None)
    return name if isinstance(name, str) and name else "recording"


def check_files_exist(recordings: Iterable[Recording]) -> None:
    """Raise one AudioError that names each path at which there is nothing."""
    if missing := [
        f"{recording_name(recording)}: there is no such file"
        for recording in map(_source, recordings)
        # Unlike Path.exists, this says False of an empty name, or one that is too long.
        if isinstance(recording, str | os.PathLike) and not os.path.exists(recording)  # noqa: PTH110
    ]:
        raise AudioError("\n".join(missing))


def read_channels(recording: Recording) -> Channels:
    """Return samples that the caller may overwrite."""
    if isinstance(recording, tuple) and len(recording) == 2:
        return _from_array(*recording)
    source, raw = _source(recording), recording if isinstance(recording, RawAudio) else None
    if not isinstance(source, str | os.PathLike):
        return decode(_from_memory(source), raw)
    with _open(source) as file:
        status = os.fstat(file.fileno())
        if not (status.st_size and stat.S_ISREG(status.st_mode)):
            return decode(_from_memory(file), raw)
        content: Content
        if status.st_size > _LARGEST_READ:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        else:
            content = file.readall()
            file.seek(0)
        return decode(content, raw, file.fileno())


def _source(recording: Recording) -> Recording:
    return recording.source if isinstance(recording, RawAudio) else recording


def _from_memory(source: Recording) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        content = bytes(source)
    elif hasattr(source, "read"):
        content = _from_stream(source)
    else:
        raise AudioError(
            "a recording is a path, bytes, a binary file object or (samples, rate); "
            f"got {type(source).__name__}"
        )
    if not content:
        raise AudioError("the file is empty")
    return content


def _open(path: str | os.PathLike[str]) -> io.FileIO:
    try:
        status = os.stat(path)  # noqa: PTH116 (Path("") would be the current folder)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise AudioError("there is no such file") from None
    if stat.S_ISDIR(status.st_mode):
        raise AudioError("it is a folder, not a file")
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISFIFO(status.st_mode)):
        raise AudioError("it is a device, not a file")
    if is_locked(status):
        raise AudioError("it is a speaker bank, not a recording")
    return io.FileIO(path)


def _from_stream(stream: Any) -> bytes:
    # Wrappers such as tempfile's hide that a file is text, so ask what a read gives.
    if getattr(stream, "closed", False) or isinstance(stream.read(0), str):
        raise AudioError('the file must be open in binary mode, "rb"')
    # A buffer that has just been written, or read once already, stands at its end.
    if hasattr(stream, "seekable") and stream.seekable():
        stream.seek(0)
    content = io.BytesIO()
    while block := stream.read(2**20):
        content.write(block)
        if content.tell() > MAX_STREAM_BYTES:
            raise AudioError(f"it is larger than the limit of {MAX_STREAM_BYTES >> 30} GB")
    return content.getvalue()


def _from_array(samples: ArrayLike, rate: Any) -> Channels:
    if not isinstance(rate, Real) or not np.isfinite(float(rate)):
        raise AudioError("give (samples, rate) in that order, with the rate as a number of Hz")
    try:
        array = np.asarray(samples)
    except ValueError:
        raise AudioError("its channels differ in length") from None
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise AudioError(
            "samples must be real numbers, as (frames,) or (frames, channels); "
            f"got {array.dtype} of shape {array.shape}"
        )
    if not array.size:
        raise AudioError("it holds no samples")
    array = array.reshape(len(array), -1)
    if array.shape[1] > len(array):  # librosa and torchaudio put the channels first.
        array = array.T
    rate = round(float(rate))
    check_size(frames=len(array), rate=rate, channels=array.shape[1])
    with np.errstate(over="ignore"):
        channels = array.T.astype(np.float32, "C")
    if array.dtype.kind != "f":
        _scale_integers(channels, array.dtype)
    return channels, rate


def _scale_integers(channels: NDArray[np.float32], dtype: np.dtype[Any]) -> None:
    if dtype.kind == "u":
        channels -= 2.0 ** (8 * dtype.itemsize - 1)
    # Lists and wide types often hold 16- or 24-bit samples.
    peak = max(channels.max(), -channels.min())
    widths = [8] if dtype.itemsize == 1 else [16, 24, 32, 64]
    channels /= next(2.0 ** (bits - 1) for bits in widths if peak <= 2.0 ** (bits - 1))
