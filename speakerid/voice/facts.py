"""Age and sex: checked, and turned into numbers for a model that was asked to use them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerid.errors import SettingsError

INPUTS = ("age", "sex")
OLDEST = 120

_SEXES = {
    **dict.fromkeys(["f", "female", "woman", "w", "weiblich", "여", "여자", "여성"], "f"),
    **dict.fromkeys(["m", "male", "man", "männlich", "남", "남자", "남성"], "m"),
    **dict.fromkeys(["", "d", "x", "diverse", "other"], ""),
}
_UNKNOWN = {"", "-", "?", "na", "n/a", "nan", "none", "null", "unknown", "#n/a"}
_SIGNS = {"f": -1.0, "m": 1.0, "": 0.0}
_MIDDLE_AGE = 40
# The learner's penalty suits a hundred weak measures. These scales spare two strong inputs.
_AGE_SCALE = 12
_SEX_SCALE = 2


def is_unknown(value: object) -> bool:
    return str(value).strip().casefold() in _UNKNOWN


def sex_of(value: object) -> str:
    """Return "f", "m", or "" for any other or an unknown sex."""
    sex = "" if is_unknown(value) else _SEXES.get(str(value).strip().casefold())
    if sex is None:
        raise SettingsError(f"the sex must be f or m, or empty if it is neither; got {value!r}")
    return sex


def age_of(value: Any) -> float:
    """Return years, or NaN for an unknown age."""
    if is_unknown(value):
        return np.nan
    try:
        if 0 < float(value) <= OLDEST:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise SettingsError(f"the age must be in years, above 0 and up to {OLDEST}; got {value!r}")


def encode_facts(
    inputs: Sequence[str], count: int, *, ages: ArrayLike | None, sexes: ArrayLike | None
) -> NDArray[np.float64]:
    """Return (count, len(inputs)) numbers, in which an unknown value is 0."""
    columns = np.zeros((count, len(inputs)))
    for column, name in zip(columns.T, inputs, strict=True):
        given = ages if name == "age" else sexes
        if given is None:
            raise SettingsError(f"this model uses the speaker's {name}, which was not given")
        values = np.asarray(given, object)
        if values.shape != (count,):
            raise SettingsError(f"expected one {name} for each of the {count} recordings")
        if name == "age":
            years = np.array([age_of(value) for value in values])
            column[:] = np.nan_to_num(_AGE_SCALE * np.log(years / _MIDDLE_AGE))
        else:
            column[:] = [_SEX_SCALE * _SIGNS[sex_of(value)] for value in values]
    return columns
