"""Ways to model and score speakers, by name. A recipe's module is imported when it is used."""

import dataclasses
import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from speakerid.errors import SettingsError

if TYPE_CHECKING:
    from speakerid.recipes.base import Recipe

DEFAULT_RECIPE = "passphrase"
RECIPES = {
    "passphrase": "speakerid.recipes.passphrase:PassphraseRecipe",
    "free-speech": "speakerid.recipes.passphrase:FreeSpeechRecipe",
    "paper": "speakerid.recipes.paper:PaperRecipe",
}


def make_recipe(name: str, settings: Mapping[str, Any]) -> "Recipe":
    """Build a recipe with some settings changed, or raise SettingsError."""
    if name not in RECIPES:
        raise SettingsError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}")
    kind = _recipe_class(name)
    known = [field.name for field in dataclasses.fields(kind)]
    for setting in settings:
        if setting not in known:
            raise SettingsError(
                f"the {name} recipe has no setting {setting!r}; it has {', '.join(known) or 'none'}"
            )
    try:
        return kind(**settings)
    except (TypeError, ValueError) as error:
        raise SettingsError(f"the {name} recipe cannot use these settings: {error}") from None


def describe_recipe(recipe: "Recipe") -> tuple[str, dict[str, Any]]:
    """Return a recipe's name and all its settings. One of your own is named after its class."""
    if not dataclasses.is_dataclass(recipe) or isinstance(recipe, type):
        raise SettingsError(f"a recipe must be a name or a dataclass instance; got {recipe!r}")
    kind = type(recipe)
    namesakes = (name for name, place in RECIPES.items() if place.endswith(f":{kind.__name__}"))
    name = next((name for name in namesakes if _recipe_class(name) is kind), kind.__name__)
    return name, dataclasses.asdict(recipe)


def _recipe_class(name: str) -> Any:
    module, attribute = RECIPES[name].split(":")
    return getattr(importlib.import_module(module), attribute)
