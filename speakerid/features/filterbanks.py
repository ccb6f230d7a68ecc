"""Triangular filter banks, and the log energies under them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import SettingsError
from speakerid.features.spectra import Frames

MEL_KNEE = 700.0
"""Hz. The mel scale is log(1 + f / 700); a higher knee spaces filters more evenly."""
ENERGY_FLOOR = 1e-10
"""Keeps the log of digital silence finite. It lies below the noise of 16-bit samples."""


def band_edges(
    n_filters: int, *, low: float, high: float, knee: float = MEL_KNEE
) -> NDArray[np.float64]:
    """Return n_filters + 2 values in Hz. Filter i starts at i, peaks at i + 1 and ends at i + 2.

    They are evenly spaced well below `knee` Hz, and logarithmically above it.
    """
    return np.geomspace(knee + low, knee + high, n_filters + 2) - knee


@lru_cache(maxsize=128)
def filter_bank(
    n_filters: int,
    *,
    n_fft: int = 512,
    rate: int = 16000,
    low: float = 0.0,
    high: float | None = None,
    knee: float = MEL_KNEE,
) -> NDArray[np.float32]:
    """Return read-only weights, (n_fft // 2 + 1, n_filters), of triangles that peak at 1.

    The filters span `low` to `high` Hz; `high` is half the rate by default.
    """
    high = rate / 2 if high is None else high
    if not 0 <= low < high <= rate / 2:
        raise SettingsError(f"a band must lie within 0 to {rate / 2:g} Hz; got {low:g} to {high:g}")
    edges = band_edges(n_filters, low=low, high=high, knee=knee)
    bins = np.fft.rfftfreq(n_fft, 1 / rate)[:, None]
    rising = (bins - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - bins) / (edges[2:] - edges[1:-1])
    weights = np.minimum(rising, falling).clip(min=0).astype(np.float32)
    if not weights.any(axis=0).all():
        raise SettingsError(
            f"{n_filters} filters are too narrow for a {n_fft}-point FFT; "
            "use fewer filters or longer frames"
        )
    weights.flags.writeable = False
    return weights


def log_energies(power: Frames, filters: NDArray[np.float32]) -> Frames:
    """Return the natural log of the energy under each filter, as (frames, n_filters)."""
    energies = power @ filters
    np.maximum(energies, ENERGY_FLOOR, out=energies)
    return np.log(energies, out=energies)
