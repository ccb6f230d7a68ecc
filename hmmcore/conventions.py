"""The part of scikit-learn's estimator protocol that concerns settings, without importing it."""

from __future__ import annotations

import inspect
from typing import Any, Self


class Configurable:
    """Keeps each argument of `__init__` as an attribute, which is checked only when it is used."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **settings: Any) -> Self:
        known = self.get_params()
        if unknown := sorted(settings.keys() - known.keys()):
            raise ValueError(
                f"{type(self).__name__} has no setting {unknown}; it has {list(known)}"
            )
        vars(self).update(settings)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if repr(getattr(self, name)) != repr(parameter.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # only scikit-learn itself calls this

        return Tags(estimator_type="density_estimator", target_tags=TargetTags(required=False))
