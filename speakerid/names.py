"""The one spelling under which a speaker's name is kept."""

import re
import unicodedata

from speakerid.errors import SettingsError

MAX_NAME_LENGTH = 200

# Pasted text often brings these along: a byte-order mark, a zero-width space, direction marks.
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_MARGINS = re.compile(rf"^[\s{_INVISIBLE}]+|[\s{_INVISIBLE}]+$")
_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def clean_name(name: str) -> str:
    """Return the name composed (NFC) and trimmed, or raise SettingsError."""
    if not isinstance(name, str):
        raise SettingsError(f"a speaker's name must be text, not {type(name).__name__}")
    # Composing shortens text to no less than a quarter.
    name = unicodedata.normalize("NFC", name[: 4 * MAX_NAME_LENGTH + 1])
    if len(name) > MAX_NAME_LENGTH:
        raise SettingsError(
            f"the name that starts {name[:20]!r} is over the limit of {MAX_NAME_LENGTH} characters"
        )
    name = _MARGINS.sub("", name)
    if not name:
        raise SettingsError("a speaker's name must not be empty")
    if found := _NOT_TEXT.search(name):
        raise SettingsError(f"the name {name!r} holds {found[0]!a}, which is not printable text")
    return name
