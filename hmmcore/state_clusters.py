"""Shares frames among states that may follow one another in any order."""

from __future__ import annotations

import numpy as np

from hmmcore._clustering import cluster
from hmmcore.checks import Doubles, Frames, Indices

SHRINKAGE = 2  # frames' worth of a wider covariance in a cluster's own, as in `cluster`
_TRIES = 3  # of k-means in each view; one alone often merges two states and splits a third
_FLAT = 1e-10  # an eigenvalue of the correlations that is only rounding error


def cluster_states(
    frames: Frames,
    following: Frames,
    states: int,
    correlated: bool,
    rng: np.random.Generator | None,
) -> Indices:
    """The likeliest of several clusterings. `following` has the frame after each frame.

    Distances in the data's own units are ruled by whatever varies most, which may be noise. So
    frames are also clustered in a view that is whitened, and then stretched along the directions
    that predict the next frame: only the states carry anything over from one frame to the next.
    """
    mean = frames.mean(axis=0, dtype=np.float64)
    centred, later = frames - mean, following - mean
    deviation = np.sqrt((centred**2).mean(axis=0))
    unit = np.where(deviation > 1e-100, deviation, np.inf)
    white, later = centred / unit, (later / unit).clip(-1e6, 1e6)
    if correlated:
        values, vectors = np.linalg.eigh(white.T @ white / len(white))
        axes = vectors / np.sqrt(np.where(values > _FLAT, values, np.inf))
        white = white @ axes
        directions, strengths, _ = np.linalg.svd(white.T @ (later @ axes) / len(white))
        lasting = white @ (directions * np.sqrt(strengths))
    else:
        lasting = white * np.sqrt(abs((white * later).mean(axis=0)))
    views = [centred / max(deviation.max(), 1e-100), lasting]
    candidates = (
        cluster(view, states, np.zeros(len(mean)), 1, rng)[0]
        for view in views
        for _ in range(1 if rng is None else _TRIES)
    )
    return max(candidates, key=lambda labels: _log_likelihood(white, labels, correlated))


def scatter_of(frames: Frames, labels: Indices, correlated: bool) -> tuple[Indices, Doubles]:
    """The count of each cluster that is not empty, and its squared deviations from its mean."""
    counts = np.bincount(labels)
    counts = counts[counts > 0]
    ordered = frames[labels.argsort(kind="stable")].astype(np.float64, copy=False)
    starts = counts.cumsum() - counts
    ordered -= (np.add.reduceat(ordered, starts) / counts[:, None]).repeat(counts, axis=0)
    if not correlated:
        return counts, np.add.reduceat(ordered**2, starts)
    return counts, np.array([part.T @ part for part in np.split(ordered, starts[1:])])


def _log_likelihood(white: Doubles, labels: Indices, correlated: bool) -> float:
    """Up to a constant, if each cluster is a Gaussian."""
    counts, scatter = scatter_of(white, labels, correlated)
    features = white.shape[1]
    if correlated:
        volumes = np.linalg.slogdet(scatter + SHRINKAGE * np.eye(features))[1]
    else:
        volumes = np.log(scatter + SHRINKAGE).sum(axis=1)
    return float(counts @ (np.log(counts) - (volumes - features * np.log(counts + SHRINKAGE)) / 2))
