"""Measuring a network on this machine, once."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from joblib import cpu_count
from platformdirs import user_cache_path

from speakerid.errors import ModelError
from speakerid.model_files import ModelFile, digest
from speakerid.network.embedder import Embedder
from speakerid.network.reference import Reference
from speakerid.network.scale import Scale, measure_scale
from speakerid.progress import Progress

STAGE = "Measuring the network"

_CACHE_FILE = ModelFile("set of reference embeddings", 1)


def network_scale(embedder: Embedder, progress: Progress) -> Scale:
    """Return a network's scale. The slow part, its reference embeddings, is cached on disk."""
    reference = Reference.load()
    name = digest(embedder.sha256, {"quality": reference.quality})
    path = user_cache_path("speakerid") / f"{name}.safetensors"
    with suppress(ModelError):
        return measure_scale(_CACHE_FILE.read(path)[1]["embeddings"], reference)

    embeddings = []
    pool = ThreadPoolExecutor(cpu_count())
    try:
        for embedding in pool.map(embedder.embed_frames, reference.frames):
            embeddings.append(embedding)
            progress(STAGE, len(embeddings), len(reference.frames))
    finally:
        pool.shutdown(cancel_futures=True)
    if len(set(map(len, embeddings))) > 1:
        raise ModelError(f"{embedder.source}: its output's size depends on the recording's length")
    with suppress(OSError, ModelError):  # Without a cache, each new bank just takes longer.
        path.parent.mkdir(parents=True, exist_ok=True)
        _CACHE_FILE.write(path, {"network": embedder.sha256}, {"embeddings": np.array(embeddings)})
    return measure_scale(np.array(embeddings), reference)
