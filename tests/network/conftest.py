import numpy as np
import pytest

from tests.network import graphs


@pytest.fixture(scope="session")
def tiny_network(tmp_path_factory):
    return graphs.saved(graphs.tiny(), tmp_path_factory.mktemp("network") / "tiny.onnx")


@pytest.fixture
def trusted(monkeypatch):
    """Give the tiny network, which earns none, the say of a good one."""
    monkeypatch.setattr(
        "speakerid.recipes.fused.embeddings.second_share", lambda ratio: np.full_like(ratio, 0.5)
    )


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Keep out of the user's own cache."""
    folder = tmp_path / "cache"
    monkeypatch.setattr("speakerid.network.measuring.user_cache_path", lambda _: folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder
