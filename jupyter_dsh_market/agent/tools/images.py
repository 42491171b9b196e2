"""Images that a model can be sent. A provider refuses a whole request for one that it cannot."""

import re

from ...errors import DshError
from ..types.tool import Image

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
LARGEST_IMAGE = 3_750_000
"""The limit in bytes, which comes to 5 MB in base64."""

_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)",
    re.DOTALL,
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
