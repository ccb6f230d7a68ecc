"""From samples to a network's embedding."""

import hashlib
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import ModelError, SettingsError
from speakerid.features.spectra import Frames
from speakerid.network.fbank import BANDS, FBANKS, FRAMES_PER_SECOND, RATE
from speakerid.network.files import NetworkFile

MAX_DIMENSIONS = 4096
# Fewer frames leave a ResNet's pooling one column, which has no spread. They are repeated.
_FEWEST_FRAMES = 16
# A network's memory grows with its input, so more frames than this go through in pieces.
_MOST_FRAMES = 60 * FRAMES_PER_SECOND
_MOST_REMEMBERED = 20_000


class Embedder:
    """A network from (1, frames, 80) filter banks to one vector. Threads may share one.

    It gets the features that its makers train on, unless `features` names others in FBANKS. With
    `as_labelled`, a file that has sherpa-onnx's metadata gets sherpa-onnx's.
    """

    def __init__(
        self, file: NetworkFile, features: str | None = None, *, as_labelled: bool = False
    ) -> None:
        from speakerid.network.runtime import open_session

        if features not in (None, *FBANKS):
            raise SettingsError(f"features must be one of {', '.join(FBANKS)}; got {features!r}")
        self.source, self.sha256 = file.source, file.sha256
        self._session = open_session(file)
        self._input = self._input_name()
        self._output = self._session.get_outputs()[-1].name
        metadata = self._session.get_modelmeta().custom_metadata_map
        if features is None:
            maker = self._maker(metadata)
            features = "sherpa-onnx" if as_labelled and "framework" in metadata else maker
        self.fbank = FBANKS[features]
        self._remembered: dict[bytes, NDArray[np.float32]] | None = None
        self._centred = True
        if features == "sherpa-onnx":
            # It does what the metadata says, even where the makers do otherwise.
            self._centred = metadata.get("feature_normalize_type") == "global-mean"
            if metadata.get("normalize_samples") == "0":
                self.fbank = replace(self.fbank, full_scale=2**15)

    def embed(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the embedding of at least 25 ms of samples at 16 kHz."""
        return self.embed_frames(self.fbank.frames(samples))

    def embed_frames(self, frames: Frames) -> NDArray[np.float32]:
        """Return the embedding of log filter banks."""
        if self._remembered is None:
            return self._embed(frames)
        key = hashlib.sha256(frames.tobytes()).digest()
        if (embedding := self._remembered.get(key)) is None:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            embedding = self._remembered[key] = self._embed(frames)
        return embedding

    def remember(self) -> None:
        """Keep embeddings from now on, for work that meets the same recordings in many banks."""
        self._remembered = {}

    def _embed(self, frames: Frames) -> NDArray[np.float32]:
        if self._centred:
            frames = frames - frames.mean(axis=0)
        frames = np.resize(frames, (max(len(frames), _FEWEST_FRAMES), BANDS))
        pieces = np.array_split(frames, -(-len(frames) // _MOST_FRAMES))
        return np.mean([self._run(piece) for piece in pieces], axis=0, dtype=np.float32)

    def _run(self, frames: Frames) -> NDArray[np.float32]:
        try:
            (output,) = self._session.run([self._output], {self._input: frames[None]})
        except Exception as error:  # ONNX Runtime's errors have no base of their own.
            raise self._unfit(f"it fails on {len(frames)} frames: {error}") from None
        vector = np.squeeze(output)
        if vector.dtype.kind != "f" or vector.ndim != 1 or not 0 < len(vector) <= MAX_DIMENSIONS:
            raise self._unfit(
                f"it gives {vector.dtype} of shape {np.shape(output)}, not one vector of up to "
                f"{MAX_DIMENSIONS:,} numbers"
            )
        if not np.isfinite(vector).all():
            raise self._unfit("it gives numbers that are NaN or infinite")
        return vector

    def _input_name(self) -> str:
        inputs = self._session.get_inputs()
        shapes = [tuple(one.shape) for one in inputs]
        match shapes:
            case [(_, str() | None, bands)] if bands == BANDS or not isinstance(bands, int):
                return inputs[0].name
        taken = " and ".join(map(str, shapes)) or "nothing"
        raise self._unfit(f"it takes {taken}, not (batch, any number of frames, {BANDS})")

    def _maker(self, metadata: dict[str, str]) -> str:
        if (rate := metadata.get("sample_rate", str(RATE))) != str(RATE):
            raise self._unfit(f"it is for audio at {rate} Hz, not {RATE} Hz")
        # Without sherpa-onnx's metadata, WeSpeaker's exports are known by their input's name.
        maker = metadata.get("framework", "wespeaker" if self._input == "feats" else "3d-speaker")
        if maker not in ("wespeaker", "3d-speaker"):
            raise self._unfit(f"it is from {maker!r}, whose features speakerid does not make")
        return maker

    def _unfit(self, cause: str) -> ModelError:
        return ModelError(
            f"{self.source}: {cause}; use a speaker network from WeSpeaker or 3D-Speaker"
        )
