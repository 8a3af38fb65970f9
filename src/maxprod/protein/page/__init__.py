"""One HTML page, complete in itself, that shows a packing in 3D with its graph, residues and clashes."""

import html
import json
from pathlib import Path
from string import Template

from maxprod import __version__
from maxprod.files import write_atomically
from maxprod.protein.packed import Packed
from maxprod.protein.page.scene import describe

_DATA = Path(__file__).parent / "data"


def write_page(packed: Packed, path: str | Path, *, title: str = "Packed structure") -> None:
    """Write the page for the first model's first packing. It loads nothing from the network."""
    # Without "<", no text from the input can end the element that holds the JSON.
    scene = json.dumps(describe(packed), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    page = Template(_asset("page.html")).substitute(
        title=html.escape(title),
        version=__version__,
        scene=scene,
        style=_asset("page.css"),
        script=_asset("page.js"),
        viewer=_asset("3Dmol-min.js"),
        viewer_licence=html.escape(_asset("3Dmol-min.js.LICENSE.txt")),
    )
    write_atomically(Path(path), page.encode(errors="replace"))


def _asset(name: str) -> str:
    return (_DATA / name).read_text(encoding="utf-8")
