"""Prepares a tool's result for the model: masks secrets, limits its length and checks images."""

import re
from collections.abc import Callable
from dataclasses import replace

from ...errors import DshError
from ...system.files import replace_file
from ...system.hashing import hash_bytes
from ...system.secrets import map_strings, redact, redact_json
from ..permissions.targets import outputs_folder
from ..types.tool import Image, Result

OUTPUT_LIMIT = 30_000
MOST_FIELDS = 8
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
LARGEST_IMAGE = 3_750_000
"""The limit in bytes, which comes to 5 MB in base64."""

_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)",
    re.DOTALL,
)


def checksum(text: str) -> str:
    return hash_bytes(text.encode(errors="replace"))[:16]


def presentable(
    result: Result, limit: int = OUTPUT_LIMIT, comparable: Callable[[str], str] = str
) -> Result:
    """Return the result with its secrets masked, and with a long text cut and saved to a file.

    A text that is cut carries a hash of the whole, so that replay notices a change in the part that
    was left out.
    """
    text = redact(result.text)
    if len(text) <= limit:
        return replace(result, text=text, data=redact_json(result.data))
    whole = comparable(text)
    path = outputs_folder() / f"{checksum(whole)}.txt"
    try:
        replace_file(path, text, private=True, durable=False)
        rest = f"Read all of it in {path}"
    except DshError as error:
        rest = error.cause
    note = f"[Cut from {len(whole):,} characters, checksum {checksum(whole)}. {rest} ]"

    def cut(each: str) -> str:
        head, tail = limit * 2 // 3, limit * 4 // 15
        return each if len(each) <= limit else f"{each[:head]}\n{note}\n{each[-tail:]}"

    # Hooks rely on the shape of the data. A list is never cut, because it would look complete.
    data = map_strings(redact_json(result.data), cut) if _is_flat(result.data) else None
    return replace(result, text=cut(text), data=data)


def _is_flat(data: object) -> bool:
    """Return whether `data` has only a few plain fields, so that cutting each one limits it."""
    return (
        isinstance(data, dict)
        and len(data) <= MOST_FIELDS
        and not any(isinstance(each, dict | list | tuple) for each in data.values())
    )


def image_of(data: bytes, name: str) -> Image:
    """Return `data` as an image. Raise DshError if it is too large or of an unknown format.

    A provider would refuse the whole request because of one such image.
    """
    if len(data) > LARGEST_IMAGE:
        raise DshError(
            f"{name} is over the limit of {LARGEST_IMAGE:,} bytes for an image.",
            "Make a smaller copy with Python.",
        )
    if not (found := _SIGNATURE.match(data)):
        raise DshError(f"{name} is not a PNG, JPEG, GIF or WebP image.")
    return Image(f"image/{found.lastgroup}", data)
