"""Which token may do what."""

import enum
import hmac
from collections.abc import Iterable

from speakerid.errors import SettingsError

SAFE_LENGTH = 16
"""A right token is never made to wait, so only its length keeps it from being guessed."""


class Role(enum.StrEnum):
    """What a token is for."""

    FULL = "full"
    RECOGNISE = "recognise"
    METRICS = "metrics"


class Tokens:
    """The tokens that a service accepts."""

    def __init__(
        self, token: str, recognise_tokens: Iterable[str] = (), metrics_token: str | None = None
    ) -> None:
        if isinstance(recognise_tokens, str):  # Each of its letters would become a token.
            raise SettingsError("recognise_tokens must be a list of tokens, not one string")
        given = [(token, Role.FULL), *((each, Role.RECOGNISE) for each in recognise_tokens)]
        if metrics_token is not None:
            given.append((metrics_token, Role.METRICS))
        self._roles: dict[bytes, Role] = {}
        for text, role in given:
            if not (text and text.isascii() and text.isprintable() and " " not in text):
                raise SettingsError(
                    "a token must be ASCII letters, digits or punctuation, with no spaces"
                )
            if self._roles.setdefault(text.encode(), role) is not role:
                raise SettingsError(f"the {role} token must differ from the other tokens")

    @property
    def are_guessable(self) -> bool:
        """Whether any is too short to face a network."""
        return min(map(len, self._roles)) < SAFE_LENGTH

    def role_of(self, presented: bytes) -> Role | None:
        """Return None for a wrong token, in a time that tells nothing of the right ones."""
        roles = (r for token, r in self._roles.items() if hmac.compare_digest(presented, token))
        return next(roles, None)
