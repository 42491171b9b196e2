"""Hashes the data and text that a figure draws, by which replay knows that it has changed.

Its pixels would not do, because they differ with the fonts and the version of matplotlib.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any


def hash_image(data: Mapping[str, Any]) -> str:
    """Hash a displayed image: by its figure if that is still open, and otherwise by its bytes."""
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    figures = [each.canvas.figure for each in helpers.Gcf.get_all_fig_managers()] if helpers else []
    if shown := [figure for figure in figures if repr(figure) == data.get("text/plain")]:
        return hash_figures(shown)
    image = data.get("image/png") or data.get("image/jpeg") or b""
    return sha256(image.strip().encode() if isinstance(image, str) else image).hexdigest()[:16]


def hash_figures(figures: Iterable[Any]) -> str:
    """Return "" if they cannot be hashed, which replay takes as a difference."""
    import numpy as np

    hashed = sha256()
    try:
        for part in (part for figure in figures for part in _drawn(figure)):
            if isinstance(part, str):
                hashed.update(f"{part}\0".encode(errors="replace"))
                continue
            numbers: Any = np.ma.filled(np.ma.asarray(part, float), np.nan)
            # The last digits of a number, and the sign of a NaN, differ between processors.
            fractions, exponents = np.frexp(np.nan_to_num(numbers, nan=-0.123456789))
            hashed.update(np.ldexp(fractions.round(9) + 0.0, exponents - 1).tobytes())
    except Exception:  # An artist may be anybody's, and can raise anything.
        return ""
    return hashed.hexdigest()[:16]


def _drawn(artist: Any) -> Iterator[Any]:
    """Yield texts and arrays. Frames, ticks and legends are laid out by font, so give only text."""
    from matplotlib import axes, collections, image, legend, lines, patches, spines, table, text

    if not artist.get_visible() or isinstance(artist, spines.Spine):
        return
    if isinstance(artist, text.Text):
        yield from filter(None, [artist.get_text()])
    elif isinstance(artist, table.Cell):
        yield artist.get_text().get_text()
    elif isinstance(artist, legend.Legend):
        yield from (each.get_text() for each in [artist.get_title(), *artist.get_texts()])
    elif isinstance(artist, lines.Line2D):
        yield artist.get_xydata()
    elif isinstance(artist, patches.Patch):
        yield artist.get_patch_transform().transform(artist.get_path().vertices)
    elif isinstance(artist, image.AxesImage):
        yield artist.get_array()
    elif isinstance(artist, collections.Collection):
        yield from _collected(artist)
    elif isinstance(artist, axes.Axes):
        for axis in (artist.xaxis, artist.yaxis):
            yield from (axis.get_scale(), axis.label.get_text())
            yield from (label.get_text() for label in axis.get_ticklabels())
        inside = (
            each for each in artist.get_children() if each not in (artist.xaxis, artist.yaxis)
        )
        yield from (part for child in inside for part in _drawn(child))
    else:
        yield from (part for child in artist.get_children() for part in _drawn(child))


def _collected(collection: Any) -> Iterator[Any]:
    yield collection.get_offsets()
    if (values := collection.get_array()) is not None:
        yield values
    elif len(colours := collection.get_facecolor()) > 1:
        yield colours
    if hasattr(collection, "get_sizes"):
        yield collection.get_sizes()
    if hasattr(collection, "get_coordinates"):  # A mesh would make a path for each of its cells.
        yield collection.get_coordinates()
    else:
        yield from (path.vertices for path in collection.get_paths())
