"""Which labels count as disease."""

import re
from collections.abc import Sequence

from speakerid.errors import SettingsError

_HEALTHY = re.compile(r"controls?|gesund|healthy|negative|no|none|normal|정상", re.IGNORECASE)
_STARTS_HEALTHY = re.compile(r"control|healthy|normal", re.IGNORECASE)
# These mean "healthy" only beside a disease: "other" may as well stand beside "typical".
_THE_REST = re.compile(r"other$|(no|not|non)[-_ ]|noncancer", re.IGNORECASE)
_DISEASE = re.compile(r"cancer|disease|disorder|dysphon|malign|patholog|tumou?r", re.IGNORECASE)


def disease_labels(labels: Sequence[str], chosen: Sequence[str] = ()) -> list[str]:
    """Return those `chosen`, or else all but the healthy. A wrong guess would swap the figures."""
    if chosen:
        if not set(chosen) < set(labels):
            raise SettingsError(
                f"the positive labels must be some, not all, of {labels}; got {list(chosen)}"
            )
        return list(chosen)
    for is_healthy in (_HEALTHY.fullmatch, _STARTS_HEALTHY.match):
        if 0 < len(others := [label for label in labels if not is_healthy(label)]) < len(labels):
            return others
    others = [label for label in labels if not _THE_REST.match(label)]
    if 0 < len(others) < len(labels) and all(map(_DISEASE.search, others)):
        return others
    raise SettingsError(
        f"cannot tell which of the labels {labels} is healthy; "
        "name each that counts as disease with --positive LABEL"
    )
