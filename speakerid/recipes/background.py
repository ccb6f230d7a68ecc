"""The background model's file: what the default recipes know before anyone enrols."""

from pathlib import Path

from speakerid.model_files import ModelFile
from speakerid.recipes.base import Arrays

BACKGROUND_FILE = ModelFile("background model", version=1)
SHIPPED = Path(__file__).with_name("background.safetensors")


def load_background(path: Path) -> Arrays:
    """Return the arrays of a file that `speakerid background` wrote, or raise ModelError."""
    return BACKGROUND_FILE.read(path)[1]


def shipped_background() -> Arrays:
    """Return the background that comes with the package."""
    return load_background(SHIPPED)
