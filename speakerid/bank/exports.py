"""The file in which speakers move between banks. docs/formats.md describes it.

It holds takes' features and no voiceprints, which mean something only to the bank that made them.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from speakerid.bank.feedback import MAX_TAKES, Offer
from speakerid.bank.foreign_takes import check_takes, feature_settings
from speakerid.bank.networks import ENROL_AGAIN
from speakerid.errors import BankError, SettingsError, UnknownSpeakerError
from speakerid.model_files import ModelFile, nest
from speakerid.names import clean_name
from speakerid.network.network import Network, without_embedding
from speakerid.recipes import describe_recipe, make_recipe
from speakerid.recipes.base import Arrays, Model, Recipe, Takes
from speakerid.results import TakeFeedback
from speakerid.store.blobs import pack, unpack
from speakerid.store.tables import Store, unknown_speaker

EXPORT_FILE = ModelFile("speaker export", version=1, max_bytes=2**30, error=BankError)
MAX_EXPORTED_TAKES = 100_000
"""The names of their arrays must fit in a safetensors header, which may have 100 MB."""


class _Speaker(msgspec.Struct):
    name: str
    takes: Annotated[int, msgspec.Meta(ge=1, le=MAX_TAKES)]


class _Contents(msgspec.Struct, omit_defaults=True):
    recipe: str
    settings: dict[str, Any]
    speakers: Annotated[list[_Speaker], msgspec.Meta(min_length=1, max_length=MAX_EXPORTED_TAKES)]
    network: str | None = None


@dataclass(frozen=True)
class Export:
    """A file's contents. The takes are checked only as they are offered to a bank."""

    path: Path
    recipe: str
    settings: dict[str, Any]
    """Those of the recipe's settings that shape features."""
    speakers: dict[str, Takes]
    network: str | None
    """The SHA-256 of the network whose embeddings the takes hold."""

    def make_recipe(self, settings: Mapping[str, Any]) -> Recipe:
        """Return a recipe that can use these takes, with further settings."""
        try:
            return make_recipe(self.recipe, {**self.settings, **settings})
        except SettingsError as error:
            raise SettingsError(f"no bank can be made for {self.path}: {error}") from None

    def check_recipe(self, recipe: Recipe) -> None:
        """Raise BankError unless this recipe would have made the same features."""
        name, _ = describe_recipe(recipe)
        if name != self.recipe:
            raise BankError(
                f"{self.path}: its takes are for the {self.recipe!r} recipe, and this bank keeps "
                f"{name!r}; import them into a new bank, or enrol from recordings"
            )
        ours = json.loads(json.dumps(feature_settings(recipe)))  # as a file would give them
        if differing := [
            f"{key}={self.settings.get(key)!r}, where this bank has {ours.get(key)!r}"
            for key in sorted(ours | self.settings)
            if ours.get(key) != self.settings.get(key)
        ]:
            raise BankError(f"{self.path}: its takes were made with {'; '.join(differing)}")

    def check_network(self, network: Network | None) -> None:
        """Raise BankError if a bank has a network, and the takes lack its embeddings."""
        if network and network.sha256 != self.network:
            raise BankError(
                f"{self.path}: its takes were not made with this bank's network, {network}; "
                f"import them into a bank without one. Otherwise, {ENROL_AGAIN}"
            )

    def choose(self, names: list[str] | None, rename: Mapping[str, str]) -> dict[str, str]:
        """Map the name that each chosen speaker is to have to their name in the file."""
        if not isinstance(rename, Mapping):
            raise SettingsError(f"rename must map old names to new ones; got {rename!r}")
        rename = {clean_name(old): clean_name(new) for old, new in rename.items()}
        names = names or list(self.speakers)
        for name in (*names, *rename):
            if name not in self.speakers:
                raise UnknownSpeakerError(f"{self.path}: it holds nobody called {name!r}")
        chosen = {rename.get(name, name): name for name in names}
        if len(chosen) < len(names):
            raise SettingsError("renaming would give two speakers the same name")
        return chosen

    def offers(
        self, name: str, recipe: Recipe, network: Network | None, model: Model
    ) -> Iterator[Offer]:
        """Yield a speaker's takes, or raise BankError if the recipe cannot have made them."""
        takes = self.speakers[name]
        if self.network and not network:
            takes = list(map(without_embedding, takes))
        try:
            check_takes(takes, recipe, network, model)
        except ValueError as error:
            raise BankError(f"{self.path}: the takes of {name!r} are not valid: {error}") from error
        for number, take in enumerate(takes, 1):
            yield TakeFeedback(f"take {number}", used=True), pack(take)


def write_export(
    path: Path, store: Store, recipe: Recipe, network: Network | None, names: list[str]
) -> None:
    """Write these speakers, and nothing of anyone else, to a new file."""
    speakers: list[_Speaker] = []
    arrays: dict[str, Any] = {}
    count = size = 0
    with store.reading():
        for place, name in enumerate(names):
            if not (takes := store.takes(name)):
                raise unknown_speaker(name)
            count, size = count + len(takes), size + sum(map(len, takes))
            if count > MAX_EXPORTED_TAKES or size > EXPORT_FILE.max_bytes:
                raise BankError(
                    f"{path}: an export holds at most {MAX_EXPORTED_TAKES:,} takes and "
                    f"{EXPORT_FILE.max_bytes >> 30} GB; export fewer speakers at a time"
                )
            speakers.append(_Speaker(name, len(takes)))
            for number, take in enumerate(takes):
                arrays |= nest(f"{place}.{number}", unpack(take))
    contents = _Contents(
        describe_recipe(recipe)[0],
        feature_settings(recipe),
        speakers,
        network.sha256 if network else None,
    )
    EXPORT_FILE.write(path, msgspec.to_builtins(contents), arrays, replace=False)


def read_export(path: Path) -> Export:
    """Read a whole file, or raise BankError with the cause."""
    header, arrays = EXPORT_FILE.read(path)
    try:
        contents = msgspec.convert(header, _Contents)
        takes = _takes(contents.speakers, arrays)
        return Export(path, contents.recipe, contents.settings, takes, contents.network)
    except (ValueError, SettingsError, msgspec.ValidationError) as error:
        raise BankError(f"{path}: it is not a valid speaker export: {error}") from None


def _takes(speakers: list[_Speaker], arrays: Arrays) -> dict[str, Takes]:
    """Sort arrays, which are named SPEAKER.TAKE.ARRAY, under their speakers."""
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for key, array in arrays.items():
        speaker, take, name = [*key.split(".", 2), "", ""][:3]
        found.setdefault((speaker, take), {})[name] = array
    sorted_takes: dict[str, Takes] = {}
    for place, listed in enumerate(speakers):
        if (name := clean_name(listed.name)) in sorted_takes:
            raise ValueError(f"it lists {name!r} twice")
        takes = [found.pop((str(place), str(number)), {}) for number in range(listed.takes)]
        if not all(takes):
            raise ValueError(f"takes of {name!r} are missing")
        sorted_takes[name] = takes
    if found:
        raise ValueError("it holds arrays that belong to no take")
    return sorted_takes
