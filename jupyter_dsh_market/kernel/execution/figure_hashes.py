"""Hashes the data and text that a figure draws, by which replay knows that it has changed.

Its pixels would not do, because they differ with the fonts and the version of matplotlib.
"""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from traceback import walk_stack
from typing import Any

from ...agent.tools.python_functions.libraries import library


def hash_image(data: Mapping[str, Any], value: object = None) -> str:
    """Hash an image by its figure, which is `value` or is being displayed, or else by its bytes."""
    # A display's data does not lead to its figure, but IPython's `display` is holding that.
    frames = (frame for frame, _ in walk_stack(None) if frame.f_code.co_name == "display")
    for each in (value, *(frame.f_locals.get("obj") for frame in frames)):
        if library(each, "matplotlib.figure.Figure"):
            return hash_figures([each])
    image = data.get("image/png") or data.get("image/jpeg") or b""
    return sha256(image.strip().encode() if isinstance(image, str) else image).hexdigest()[:16]


def hash_figures(figures: Iterable[Any]) -> str:
    """Hash what the figures draw. Return "" if that fails, which replay takes as a difference."""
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
        yield from _written(artist) if artist.get_text() else ()
    elif isinstance(artist, table.Cell):
        yield artist.get_text().get_text()
    elif isinstance(artist, legend.Legend):
        yield from (each.get_text() for each in [artist.get_title(), *artist.get_texts()])
    elif isinstance(artist, lines.Line2D):
        yield from (artist.get_xydata(), _colours(artist.get_color()))
        yield from _sizes(artist)
    elif isinstance(artist, patches.Patch):
        yield artist.get_patch_transform().transform(artist.get_path().vertices)
        yield _colours(artist.get_facecolor())
    elif isinstance(artist, image.AxesImage | image.FigureImage | image.BboxImage):
        yield from (artist.get_array(), [each or 0 for each in artist.get_clim()])
    elif isinstance(artist, collections.Collection):
        yield from _collected(artist)
    elif isinstance(artist, axes.Axes):
        for axis in (artist.xaxis, artist.yaxis):
            yield from (axis.get_scale(), axis.label.get_text())
            yield from (label.get_text() for label in axis.get_ticklabels())
        yield from _inside(artist, artist.xaxis, artist.yaxis)
    else:
        yield from _inside(artist)


def _inside(artist: Any, *skipped: Any) -> Iterator[Any]:
    """Yield what an artist's children draw, without its background, which depends on the theme."""
    skipped += (getattr(artist, "patch", None),)
    return (part for each in artist.get_children() if each not in skipped for part in _drawn(each))


def _written(text: Any) -> Iterator[Any]:
    """Yield a text, and the point that it marks if that is given in the data's coordinates."""
    yield text.get_text()
    if getattr(text, "xycoords", None) == "data":
        yield text.convert_xunits(text.xy[0]), text.convert_yunits(text.xy[1])
    elif text.axes and text.get_transform() is text.axes.transData:
        yield text.get_unitless_position()


def _sizes(line: Any) -> list[float]:
    """Return a line's width and the size of its markers, unless they are those of the theme."""
    from matplotlib import rcParams

    sizes = line.get_linewidth(), line.get_markersize()
    usual = rcParams["lines.linewidth"], rcParams["lines.markersize"]
    return [size for size, default in zip(sizes, usual, strict=True) if size != default]


def _colours(colours: Any) -> Any:
    """A colour of the default cycle is given as its place there, since each user may set theirs."""
    from matplotlib import rcParams
    from matplotlib.colors import to_rgb, to_rgba_array

    cycle = map(to_rgb, rcParams["axes.prop_cycle"].by_key().get("color", ()))
    places = {colour: (-place, 0, 0) for place, colour in enumerate(cycle, 1)}
    found = to_rgba_array(colours).tolist()
    return [(*places.get(tuple(each[:3]), each[:3]), each[3]) for each in found]


def _collected(collection: Any) -> Iterator[Any]:
    yield collection.get_offsets()
    if (values := collection.get_array()) is not None:
        yield from (values, [each or 0 for each in collection.get_clim()])
    else:
        faces = collection.get_facecolor()
        yield _colours(faces if len(faces) else collection.get_edgecolor())
    if len(widths := collection.get_linewidth()) > 1:
        yield widths
    if hasattr(collection, "get_sizes"):
        yield collection.get_sizes()
    if hasattr(collection, "get_coordinates"):  # A mesh would make a path for each of its cells.
        yield collection.get_coordinates()
    else:
        yield from (path.vertices for path in collection.get_paths())
