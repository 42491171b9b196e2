"""Summarises Plotly, Altair, Vega and Bokeh figures, which a browser draws from their data.

The model cannot be sent a picture of one, so it is told the titles, the marks and the values.
"""

import json
import re
import zlib
from array import array
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from math import isfinite
from statistics import fmean
from typing import Any

MOST_LISTED = 24
"""A series with more values than this is given as its range and a sample."""
SAMPLE = 10
MOST_SERIES = 12

_TYPE_CODES = {
    "i1": "b",
    "u1": "B",
    "i2": "h",
    "u2": "H",
    "i4": "i",
    "u4": "I",
    "f4": "f",
    "f8": "d",
}
_BOKEH_TYPES = {"int8": "i1", "uint8": "u1", "int16": "i2", "uint16": "u2", "int32": "i4"}
_BOKEH_TYPES |= {"uint32": "u4", "float32": "f4", "float64": "f8"}
_PLOTLY_CALL = re.compile(r'Plotly\.newPlot\(\s*"[\w-]+",\s*')
_ALTAIR_CALL = re.compile(r'\}\)\((?=\{")')
_BOKEH_DOCUMENT = re.compile(r"docs_json = (?=\{)")


def summarise_figure(data: Mapping[str, Any]) -> str:
    """Return a summary of the figure in a display's data, or "" if it holds none that we know."""
    try:
        return "\n".join(_figure_lines(data))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, zlib.error):
        return "[An interactive figure, whose data could not be read.]"


def _figure_lines(data: Mapping[str, Any]) -> Iterator[str]:
    for kind, figure in data.items():
        if kind.startswith(("application/vnd.plotly", "application/vnd.vega")):
            if figure == "":  # The page has left it out.
                return iter(["[An interactive figure, which is too large to summarise here.]"])
            if "plotly" in kind:
                return _plotly(figure["data"], figure.get("layout", {}))
            return _vega(figure)
    script = "".join(data.get("text/html") or data.get("application/javascript") or "")
    decode = json.JSONDecoder().raw_decode
    if call := _PLOTLY_CALL.search(script):
        traces, end = decode(script, call.end())
        return _plotly(traces, decode(script, script.index("{", end))[0])
    if "vegaEmbed" in script and (call := _ALTAIR_CALL.search(script)):
        return _vega(decode(script, call.end())[0])
    if call := _BOKEH_DOCUMENT.search(script):
        return _bokeh(decode(script, call.end())[0])
    return iter(())


def _plotly(traces: list[dict[str, Any]], layout: Mapping[str, Any]) -> Iterator[str]:
    yield "A Plotly figure."
    titled = {"title": layout, **{name: part for name, part in layout.items() if "axis" in name}}
    for name, part in titled.items():
        title = part.get("title")
        text = title.get("text") if isinstance(title, dict) else title
        if text or part.get("type") == "log":
            yield f"{name}: {text or ''}{' (log scale)' * (part.get('type') == 'log')}"

    def trace_lines(trace: Mapping[str, Any]) -> Iterator[str]:
        words = (trace.get("type", "scatter"), trace.get("mode"), trace.get("name"))
        yield f"Trace: {', '.join(map(str, filter(None, words)))}"
        fields = {**trace, **{f"marker.{k}": v for k, v in trace.get("marker", {}).items()}}
        for name, values in fields.items():
            if isinstance(values, dict) and "bdata" in values:
                shape = f" of shape ({values['shape']}), row by row" if "shape" in values else ""
                yield _series(name + shape, _unpack(b64decode(values["bdata"]), values["dtype"]))
            elif isinstance(values, list) and "colorscale" not in name:
                yield _series(name, values)

    yield from _first_few(traces, trace_lines, "traces")


def _vega(spec: Mapping[str, Any]) -> Iterator[str]:
    tables = list(spec.get("datasets", {}).values())

    def without_data(part: Any) -> Any:
        if isinstance(part, list):
            return [without_data(each) for each in part]
        if not isinstance(part, dict):
            return part
        if isinstance(rows := part.get("values"), list) and rows and isinstance(rows[0], dict):
            tables.append(rows)
            return "(below)"
        left_out = ("$schema", "config", "datasets", "usermeta")
        return {key: without_data(each) for key, each in part.items() if key not in left_out}

    drawing = json.dumps(without_data(spec), ensure_ascii=False, separators=(",", ":"))
    yield f"A Vega or Altair chart: {drawing}"

    def table_lines(rows: list[dict[str, Any]]) -> Iterator[str]:
        yield "Its data, before the chart filters or aggregates it:"
        for name in dict.fromkeys(name for row in rows for name in row):
            if name in drawing:
                yield _series(name, [row.get(name) for row in rows])

    yield from _first_few(
        [each for each in tables if isinstance(each, list)], table_lines, "tables"
    )


def _bokeh(document: Any) -> Iterator[str]:
    yield "A Bokeh figure."
    models = [(each.get("name"), each.get("attributes", {})) for each in _objects(document)]
    for kind, attributes in models:
        if kind == "Title" and attributes.get("text"):
            yield f"title: {attributes['text']}"
        elif attributes.get("axis_label"):
            yield f"axis: {attributes['axis_label']}"
        elif kind == "GlyphRenderer":
            glyph = attributes["glyph"]
            fields = {
                name: value["field"]
                for name, value in glyph.get("attributes", {}).items()
                if isinstance(value, dict) and "field" in value
            }
            yield f"Glyph: {glyph.get('name')} of {fields}"

    def source_lines(attributes: Mapping[str, Any]) -> Iterator[str]:
        yield "Data:"
        for name, values in attributes["data"].get("entries", ()):
            if isinstance(values, dict) and isinstance(packed := values["array"], dict):
                content = b64decode(packed["data"])
                if content.startswith(b"\x1f\x8b\x08"):  # Newer releases compress with gzip.
                    content = zlib.decompress(content, zlib.MAX_WBITS | 16)
                yield _series(name, _unpack(content, _BOKEH_TYPES.get(values["dtype"], "u1")))
            else:
                yield _series(name, values["array"] if isinstance(values, dict) else values)

    sources = [attributes for kind, attributes in models if kind == "ColumnDataSource"]
    yield from _first_few(sources, source_lines, "tables")


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and value.get("type") == "object":
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _objects(each)


def _first_few(items: list[Any], lines: Callable[[Any], Iterator[str]], noun: str) -> Iterator[str]:
    for item in items[:MOST_SERIES]:
        yield from lines(item)
    if len(items) > MOST_SERIES:
        yield f"There are {len(items) - MOST_SERIES} more {noun}."


def _unpack(content: bytes, dtype: str) -> list[Any]:
    return array(_TYPE_CODES[dtype[:2]], content).tolist()


def _series(name: str, values: list[Any]) -> str:
    """Describe one series.

    Series of one length are sampled at the same places, so that their samples pair up.
    """
    if len(values) <= MOST_LISTED:
        return f"  {name}: {', '.join(map(_value, values))}"
    numbers = [each for each in values if isinstance(each, int | float) and isfinite(each)]
    facts = f"{len(set(map(str, values)))} distinct"
    if numbers:
        facts = f"min {_value(min(numbers))}, max {_value(max(numbers))}, mean {fmean(numbers):.6g}"
    sample = (values[index * (len(values) - 1) // (SAMPLE - 1)] for index in range(SAMPLE))
    return (
        f"  {name}: {len(values)} values, {facts}; evenly sampled: {', '.join(map(_value, sample))}"
    )


def _value(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)
