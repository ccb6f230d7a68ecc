"""How common each class is where a model is used."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import SettingsError
from speakerid.voice.disease import disease_labels
from speakerid.voice.verdict import Label

Prevalence = float | Mapping[Label, float]
"""The share of people with any disease, or with each of some labels."""

_ROUNDING = 0.011  # Three shares of 0.33 mean thirds.


def check_prevalence(prevalence: Prevalence) -> None:
    for share in prevalence.values() if isinstance(prevalence, Mapping) else [prevalence]:
        if not (isinstance(share, Real) and 0 < float(share) < 1):
            raise SettingsError(
                f"a prevalence must be a share above 0 and below 1, such as 0.05; got {share!r}"
            )


def local_shares(
    prevalence: Prevalence, classes: Sequence[Label], trained: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each class's share. Classes that are not told apart keep their `trained` proportions."""
    check_prevalence(prevalence)
    names = [str(label) for label in classes]
    shares = np.zeros(len(names))
    if isinstance(prevalence, Mapping):
        for label, share in prevalence.items():
            if str(label) not in names:
                raise SettingsError(f"the prevalence names {label!r}; the labels are {names}")
            shares[names.index(str(label))] = share
    else:
        diseased = np.isin(names, _diseases(names))
        shares[diseased] = prevalence * trained[diseased] / trained[diseased].sum()
    rest, left = shares == 0, 1 - shares.sum()
    if left <= 0 if rest.any() else abs(left) > _ROUNDING:
        raise SettingsError(
            f"the prevalences add up to {shares.sum():g}, and those of all labels must make 1"
        )
    shares[rest] = left * trained[rest] / trained[rest].sum()
    return shares / shares.sum()


def _diseases(names: list[str]) -> list[str]:
    try:
        return disease_labels(names)
    except SettingsError:
        raise SettingsError(
            f"cannot tell which of the labels {names} is healthy; give the prevalence by label"
        ) from None
