"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, how much of it is done, and its total."""


def quietly(stage: str, done: int, total: int) -> None:
    """Report no progress."""
