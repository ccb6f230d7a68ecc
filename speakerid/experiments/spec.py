"""A spec: which systems an experiment compares, and how it splits a corpus that has no roles."""

import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from speakerid.errors import ManifestError
from speakerid.experiments.catalogue import SPECS
from speakerid.recipes import DEFAULT_RECIPE

MAX_BYTES = 2**16
MAX_SYSTEMS = 1000

Extra = Literal["degraded", "one-by-one", "small-banks"]
EXTRAS: tuple[Extra, ...] = get_args(Extra)

Count = Annotated[int, Meta(ge=1, le=100_000)]


class _Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error, never a silent default."""


class Published(_Section, frozen=True):
    """What a paper reports for a system. Lists have an entry for each value of the sweep."""

    accuracy_gain: float | None = None
    """Points of identification accuracy over the first system."""
    components: tuple[float, ...] = ()
    components_by_state: tuple[tuple[float, ...], ...] = ()


class System(_Section, frozen=True):
    """A recipe with settings."""

    name: Annotated[str, Meta(max_length=100)] = ""
    recipe: str = DEFAULT_RECIPE
    settings: dict[str, Any] = {}
    background: str | None = None
    embedder: str | None = None
    published: Published = Published()

    @property
    def family(self) -> str:
        """What the system is called at every step: its name, or else its recipe's."""
        return self.name or self.recipe


class Variant(System, frozen=True):
    """A system at one step of the sweep."""

    step: int | float | str | None = None
    """The value of the swept setting, if there is one."""

    @property
    def label(self) -> str:
        """The family, and the step that tells it from its siblings."""
        return self.family if self.step is None else f"{self.family} ({self.step})"


class Sweep(_Section, frozen=True):
    """One setting that takes each of several values in every system."""

    setting: str
    values: Annotated[tuple[int | float | str, ...], Meta(min_length=1)]
    label: str = ""

    @property
    def heading(self) -> str:
        """What tables and charts call the setting."""
        return self.label or self.setting


class Spec(_Section, frozen=True):
    """Systems to compare. The first is the baseline."""

    systems: Annotated[tuple[System, ...], Meta(min_length=1)]
    title: str = "Speaker recognition experiment"
    notice: str = ""
    """Shown at the top of the report."""
    sweep: Sweep | None = None
    extras: tuple[Extra, ...] = ()
    draws: Count = 60
    """Random banks of each small size."""
    enroll_sessions: Count = 1
    enroll_takes: Count = 5

    def __post_init__(self) -> None:
        if len(self.systems) * (len(self.sweep.values) if self.sweep else 1) > MAX_SYSTEMS:
            raise ValueError(f"more than {MAX_SYSTEMS} systems")
        label, count = Counter(system.label for system in self.grid()).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} systems are called {label!r}")

    def grid(self) -> list[Variant]:
        """Return every system at every step of the sweep."""
        if self.sweep is None:
            return [Variant(**asdict(system)) for system in self.systems]
        return [
            replace(
                Variant(**asdict(system), step=step),
                settings=system.settings | {self.sweep.setting: step},
            )
            for system in self.systems
            for step in self.sweep.values
        ]

    def with_recipe(
        self,
        recipe: str | None,
        settings: Mapping[str, Any],
        background: Path | None,
        embedder: str | None = None,
    ) -> Self:
        """Change what is given in every system. Setting the swept value ends the sweep."""
        changed = recipe or settings or background or embedder
        systems = tuple(
            replace(
                system,
                recipe=recipe or system.recipe,
                settings={**system.settings, **settings},
                background=str(background.absolute()) if background else system.background,
                embedder=_from_folder(Path.cwd(), embedder) or system.embedder,
                # They were published for other settings, or for another step.
                published=Published() if changed else system.published,
            )
            for system in self.systems
        )
        sweep = self.sweep if self.sweep and self.sweep.setting not in settings else None
        try:
            return replace(self, systems=systems, sweep=sweep)
        except ValueError as error:
            raise ManifestError(f"with this recipe, {error}; name them in the spec") from error


def load_spec(name: str | Path) -> Spec:
    """Read a TOML file, or a spec that comes with the package."""
    path = SPECS.get(str(name), Path(name))
    if not path.is_file():
        raise ManifestError(f"{name} is neither a spec file nor one of {', '.join(SPECS)}")
    if path.stat().st_size > MAX_BYTES:
        raise ManifestError(f"{path}: a spec may have at most {MAX_BYTES // 1024} KiB")
    try:
        spec = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), Spec)
    except UnicodeDecodeError as error:
        raise ManifestError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except RecursionError as error:
        raise ManifestError(f"{path}: nested too deeply") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise ManifestError(f"{path}: {error}") from error
    folder = path.absolute().parent
    systems = (
        replace(
            system,
            background=system.background and str(folder / system.background),
            embedder=_from_folder(folder, system.embedder),
        )
        for system in spec.systems
    )
    return replace(spec, systems=tuple(systems))


def _from_folder(folder: Path, embedder: str | None) -> str | None:
    """Return a network's address as workers can use it, wherever they were started."""
    if not embedder or "://" in embedder:
        return embedder
    return str(folder / Path(embedder).expanduser())
