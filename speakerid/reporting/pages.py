"""Self-contained HTML reports: Jinja2 templates that escape all text, and inline SVG charts."""

import io
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which stays distinct for colour-blind readers.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.prop_cycle": cycler("color", COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
    # The browser draws the text, so names in any script appear, and a "$" is not mathematics.
    "svg.fonttype": "none",
    "svg.hashsalt": "speakerid",
    "text.parse_math": False,
}


def chart(
    draw: Callable[[Axes], object], *, label: str, size: tuple[float, float] = (6.0, 4.0)
) -> Markup:
    """Return what `draw` puts on fresh axes as HTML. `label` describes it; `size` is in inches."""
    document = io.StringIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=size, layout="constrained")
        draw(figure.add_subplot())
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(document, format="svg", metadata=no_metadata)
    _, opening, rest = document.getvalue().partition("<svg")
    html = Markup('<div class="chart" role="img" aria-label="{}">{}</div>')
    return html.format(label, Markup(opening + rest))


def write_page(path: Path, template: Path, context: Mapping[str, object]) -> None:
    """Fill the file `template` and write it to `path`.

    Templates extend "base.html" and may import "figures.html".
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    path.write_text(environment.get_template(template.name).render(context), encoding="utf-8")
