"""A bank's network: which file it is, its scale, and what it makes of a take."""

import json
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import ModelError
from speakerid.features.endpoints import Speech
from speakerid.model_files import Arrays
from speakerid.network.embedder import Embedder
from speakerid.network.files import NetworkFile, Source, read_network
from speakerid.network.scale import Scale
from speakerid.network.takes import Quality, speech_frames
from speakerid.progress import Progress, quietly

EMBEDDING, QUALITY = "embedding", "embedding_quality"
"""The arrays that a network adds to a take's."""

_shared: dict[str, "Network"] = {}


class Network:
    """A measured network. Its file is read only when there is speech to embed."""

    def __init__(self, source: str, sha256: str, scale: Scale, *, near: Path | None = None) -> None:
        """`near` is a folder to which the file may have moved."""
        self.source, self.sha256, self.scale = source, sha256, scale
        self._near = near
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()

    @classmethod
    def measure(cls, source: Source, progress: Progress = quietly) -> Self:
        """Load a network, downloading it if need be, and measure its scale."""
        embedder = Embedder(read_network(source))
        from speakerid.network.measuring import network_scale

        network = cls(embedder.source, embedder.sha256, network_scale(embedder, progress))
        network._embedder = embedder
        return network

    @classmethod
    def from_arrays(cls, arrays: Arrays, *, near: Path | None = None) -> Self:
        """Read what `arrays` gave."""
        source, sha256 = json.loads(arrays["file"].tobytes())
        return cls(source, sha256, Scale.from_arrays(arrays), near=near)

    def arrays(self) -> Arrays:
        """Return all that a bank keeps of its network."""
        file = json.dumps([self.source, self.sha256]).encode()
        return {"file": np.frombuffer(file, np.uint8), **vars(self.scale)}

    def __str__(self) -> str:
        return f"{self.source} (SHA-256 {self.sha256[:12]})"

    def adopt(self, other: "Source | Network") -> bool:
        """Use this file from now on, and say so, if it is the same as ours."""
        file = other if isinstance(other, Network) else read_network(other)
        if file.sha256 == self.sha256:
            self.source = file.source
            self._embedder = file.load() if isinstance(file, Network) else Embedder(file)
        return file.sha256 == self.sha256

    def load(self) -> Embedder:
        """Return the embedder, or raise ModelError if the file has gone. Nothing is downloaded."""
        with self._loading:
            self._embedder = self._embedder or Embedder(self._find())
            return self._embedder

    def embed(self, speech: Speech) -> NDArray[np.float32]:
        """Return the embedding of a recording's words."""
        embedder = self.load()
        return embedder.embed_frames(speech_frames(speech, embedder.fbank))

    def _find(self) -> NetworkFile:
        name = PureWindowsPath(self.source).name  # It splits at either kind of slash.
        causes = []
        for place in [self.source, *([str(self._near / name)] if self._near else [])]:
            try:
                file = read_network(place, download=False)
                if file.sha256 == self.sha256:
                    return file
                causes.append(f"{file.source} is now another file")
            except ModelError as error:
                causes.append(str(error))
        raise ModelError(
            f"the bank needs its network, {self}, but {causes[0]}. Put {name} beside the bank, or "
            'say where it is with --embedder FILE or SpeakerBank(..., embedder="FILE")'
        )


def shared_network(source: Source, progress: Progress = quietly) -> Network:
    """Return one network for all the tasks of a measurement that run in this process."""
    file = read_network(source)
    if (network := _shared.get(file.sha256)) is None:
        network = Network.measure(file.source, progress)
        network.load().remember()
        _shared.clear()
        _shared[file.sha256] = network
    return network


def without_embedding(take: Arrays) -> Arrays:
    """Return a take as a bank without a network keeps it."""
    return {name: take[name] for name in take if name not in (EMBEDDING, QUALITY)}


class WithEmbedding(Mapping[str, NDArray[Any]]):
    """A take's features and its embedding, which costs nothing until it is read."""

    def __init__(self, features: Arrays, network: Network, speech: Speech) -> None:
        self._features = {**features, QUALITY: np.array(Quality.of(speech), np.float32)}
        self._names = [*self._features, EMBEDDING]
        self._network, self._speech = network, speech

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name == EMBEDDING and name not in self._features:
            self._features[name] = self._network.embed(self._speech)
        return self._features[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
