"""JSON with no spaces, for lists of thousands of plugins. orjson writes it ten times as fast."""

import codecs
import json


def compact_json(data: object) -> str:
    """In ASCII, so that no terminal or encoding can make anything else of it."""
    try:
        import orjson

        return orjson.dumps(data, default=str).decode().encode("ascii", __name__).decode()
    except (ImportError, TypeError):  # no wheel, or a huge integer, or half a surrogate pair
        return json.dumps(data, separators=(",", ":"), default=str)


def _escape(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


codecs.register_error(__name__, _escape)
