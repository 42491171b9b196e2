"""Chooses which images of a conversation are sent, and scales those that are too large."""

import io
from collections import deque
from collections.abc import Collection, Sequence
from functools import lru_cache

from ..types.messages import Input, Message
from ..types.tool import Image

MOST_IMAGES = 20
MOST_BYTES = 560_000
"""A request's images may take this much, which is 750 kB in Base64."""
LONGEST_SIDE = 1568
"""Anthropic scales anything longer down to this many pixels, and refuses far longer images."""
LARGE_BYTES = 180_000
"""A larger image is sent as JPEG if that makes it smaller."""

_SENDABLE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")

Place = tuple[int, Image]
"""An image, with the index of its message. A plot that is drawn twice is retired twice."""


def images_of(message: Message) -> list[Image]:
    if not isinstance(message, Input):
        return []
    holders = [
        *(each.result.images for each in message.outcomes),
        *(each.images for each in message.passages),
    ]
    return [image for images in holders for image in images]


def images_to_send(messages: Sequence[Message], most: int, refused: Collection[int]) -> list[Place]:
    """Return the latest images, without those whose hashes are in `refused`.

    Dropping an image changes the request from there on, which ends the provider's cache. So once
    the images pass a limit, two thirds of the room are freed at once. The latest message keeps
    its images, and so does the one before it, for comparison.
    """
    kept: deque[Place] = deque()
    previous = 0
    for index, message in enumerate(messages):
        if not (images := [each for each in images_of(message) if hash(each) not in refused]):
            continue
        kept.extend((index, image) for image in images)
        if len(kept) > most or _size(kept) > MOST_BYTES:
            while kept[0][0] < previous and (len(kept) > most / 3 or _size(kept) > MOST_BYTES / 3):
                kept.popleft()
            while len(kept) > most:
                kept.popleft()
        previous = index
    return list(kept)


def _size(places: Collection[Place]) -> int:
    return sum(min(len(image.data), LARGE_BYTES) for _, image in places)


@lru_cache(maxsize=2 * MOST_IMAGES)
def scaled(image: Image) -> Image:
    """Return an image that providers accept. One that cannot be read is left for them to judge."""
    import PIL.Image
    import PIL.ImageOps

    try:
        with PIL.Image.open(io.BytesIO(image.data), formats=(*_SENDABLE_FORMATS, "BMP")) as opened:
            is_small = max(opened.size) <= LONGEST_SIDE and len(image.data) <= LARGE_BYTES
            if is_small and opened.format in _SENDABLE_FORMATS:
                return Image(f"image/{opened.format.lower()}", image.data)
            picture = PIL.ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError):
        return image
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), PIL.Image.Resampling.LANCZOS)
    on_white = PIL.Image.new("RGB", picture.size, "white")
    on_white.paste(picture, mask=picture)
    encodings = []
    for kind, quality in (("png", 0), ("jpeg", 85), ("jpeg", 60)):
        on_white.save(buffer := io.BytesIO(), kind, quality=quality)
        encodings.append(Image(f"image/{kind}", buffer.getvalue()))
        if buffer.tell() <= LARGE_BYTES:
            break
    return min(encodings, key=lambda each: len(each.data))
