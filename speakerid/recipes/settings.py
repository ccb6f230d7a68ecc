"""Checking a recipe's settings, which may come from a command line or a file."""

from speakerid.errors import SettingsError


def check_setting(settings: object, name: str, kind: type, least: float, most: float) -> None:
    """Raise SettingsError unless the setting is of this kind and within these bounds."""
    value = getattr(settings, name)
    if type(value) not in (kind, int if kind is float else kind) or not least <= value <= most:
        number = f"a {'whole ' * (kind is int)}number from {least} to {most}"
        wanted = "true or false" if kind is bool else number
        raise SettingsError(f"{name} must be {wanted}; got {value!r}")
