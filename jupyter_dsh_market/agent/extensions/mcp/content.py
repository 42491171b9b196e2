"""Converts what an MCP server returns into a result for the model, or into a Python value."""

import base64
import binascii
import json
import mimetypes
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ....connectors.mcp.records import Json
from ....errors import DshError
from ....system.hashing import hash_bytes
from ....system.secrets import redact_configured
from ...permissions.targets import outputs_folder
from ...types.content import IMAGE_TYPES
from ...types.tool import Image, Result

MAX_IMAGE_BYTES = 5 * 2**20
"""Providers refuse a larger image, which would then make every later request fail too."""
MAX_DATA_CHARACTERS = 200_000
"""Longer structured content is kept from hooks, the display and the recording."""

_WORD = re.compile(r"-?\w+(?:\.\w+)*")


class Binary(bytes):
    """Bytes that know their media type. A notebook shows an image in place."""

    media_type = "application/octet-stream"

    def __repr__(self) -> str:
        return f"<{self.media_type}, {len(self):,} bytes>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        is_image = self.media_type in IMAGE_TYPES
        return {self.media_type: base64.b64encode(self).decode()} if is_image else {}


def tool_result(answer: Json, *, attach_images: bool = True) -> Result:
    text, images = for_model(answer["content"], attach_images=attach_images)
    data = answer.get("structuredContent")
    dumped = "" if data is None else json.dumps(data, ensure_ascii=False)
    if dumped and not ((text or images) and _blocks_contain(data, answer["content"])):
        text = f"{text}\n{dumped}".lstrip()
    shown = data if len(dumped) <= MAX_DATA_CHARACTERS else None
    return Result(text, images, is_error=bool(answer.get("isError")), data=shown)


def _blocks_contain(data: Any, blocks: list[Json]) -> bool:
    """Whether the blocks hold the data, as they should. Some servers put only a summary there."""
    texts = [block["text"] for block in blocks if isinstance(block.get("text"), str)]
    values = list(map(_json_or_text, texts))
    forms = (*values, *texts, values, texts, blocks)
    # Servers wrap a value that is not an object under one key, such as `result` or `content`.
    wrapped = list(data.values()) if isinstance(data, dict) and len(data) == 1 else []
    if any(each in forms for each in (data, *wrapped)):
        return True
    return _words_contain(data, Counter(_WORD.findall("\n".join(texts))), set())


def _words_contain(data: Any, words: Counter[str], keys: set[str]) -> bool:
    """Whether `words` has every key and, as often as it occurs, every value, as a table does."""
    if isinstance(data, dict):
        new = data.keys() - keys
        keys |= new
        named = all(word in words for key in new for word in _WORD.findall(key))
        return named and _words_contain(list(data.values()), words, keys)
    if isinstance(data, list):
        return all(_words_contain(each, words, keys) for each in data)
    own = [] if data is None else _WORD.findall(str(data))
    words.subtract(own)
    return all(words[word] >= 0 for word in own)


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def for_model(
    blocks: Iterable[Json], *, attach_images: bool = True
) -> tuple[str, tuple[Image, ...]]:
    """Return text and images. Other bytes are saved to a file, which the text names."""
    lines, images = [], []
    for part in map(_part, blocks):
        if not isinstance(part, Binary):
            lines.append(part if isinstance(part, str) else f"[resource {json.dumps(part)}]")
        elif attach_images and part.media_type in IMAGE_TYPES and len(part) <= MAX_IMAGE_BYTES:
            images.append(Image(part.media_type, bytes(part)))
        else:
            lines.append(f"[{part.media_type}, {len(part):,} bytes, {_save(part)}]")
    return "\n".join(lines), tuple(images)


def python_value(answer: Json) -> Any:
    """Return the structured content, or else the parsed blocks. A single block is unwrapped."""
    answer = redact_configured(answer)  # a connection string that it returns has to stay usable
    data = answer.get("structuredContent")
    if data is not None:
        # Before 2026 only an object could be structured content, so SDKs wrap everything else.
        is_wrapped = isinstance(data, dict) and data.keys() == {"result"}
        return _parsed(data["result"]) if is_wrapped else data
    values = [_parsed(_part(block)) for block in answer["content"]]
    return values[0] if len(values) == 1 else values or None


def _part(block: Json) -> str | Binary | Json:
    """Read a content block, or the contents of a resource."""
    block = block.get("resource", block)
    if "text" in block:
        return str(block["text"])
    if (encoded := block.get("data", block.get("blob"))) is None:
        return {key: block[key] for key in ("uri", "name", "description") if key in block}
    try:
        binary = Binary(base64.b64decode(encoded))
    except (binascii.Error, ValueError) as error:
        raise DshError(f"The MCP server sent data that is not base64: {error}.") from error
    binary.media_type = block.get("mimeType") or binary.media_type
    return binary


def _parsed(value: Any) -> Any:
    is_container = isinstance(value, str) and value.lstrip()[:1] in ("[", "{")
    return _json_or_text(value) if is_container else value


def _save(data: Binary) -> str:
    """Save `data` and say where. The call has run, so a full disk is not raised as an error."""
    suffix = mimetypes.guess_extension(data.media_type) or ".bin"
    path = outputs_folder() / (hash_bytes(data)[:16] + suffix)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_bytes(data)
    except OSError as error:
        return f"not saved: {error.strerror}"
    return f"saved as {path}"
