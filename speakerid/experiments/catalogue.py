"""The specs and protocol lists that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package. A checkout has it at the top.
FOLDER = (_PACKAGE if (_PACKAGE / "data_specs").is_dir() else _PACKAGE.parent) / "data_specs"

SPECS = {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}
PROTOCOLS = {path.stem: path for path in sorted(FOLDER.glob("*.csv"))}
