"""An image file as a model can look at it."""

import base64
from io import BytesIO
from pathlib import Path

from agent.core.errors import ToolError
from agent.core.outcome import Outcome

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
# Providers scale a larger image down to about this, and refuse a very large one in every later request.
_LONGEST_SIDE = 1568
_MOST_PIXELS = 50_000_000
_MOST_PNG_BYTES = 500_000


def look_at(file: Path, name: str, has_vision: bool) -> Outcome:
    """The image is decoded and written anew, so that no provider is sent a broken one."""
    if not has_vision:
        raise ToolError(f"{name} is a binary image, and this model takes no images.")
    from PIL import Image, ImageOps  # Slow to import, and seldom needed.

    try:
        with Image.open(file, formats=_FORMATS) as stored:
            width, height = stored.size
            if width * height > _MOST_PIXELS:
                raise ToolError(f"{name} is too large to look at: {width}x{height} pixels.")
            upright = ImageOps.exif_transpose(stored).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise ToolError(f"{name} holds no whole PNG, JPEG, GIF or WebP image.") from None
    text = f"{name}: image, {upright.width}x{upright.height}"
    if max(upright.size) > _LONGEST_SIDE:
        upright.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        text += f", shown at {upright.width}x{upright.height}"
    # What is transparent is white, as on a web page.
    image = Image.new("RGB", upright.size, "white")
    image.paste(upright, mask=upright)

    # PNG keeps a screenshot's text sharp, but makes a photograph huge.
    kind = "png"
    image.save(data := BytesIO(), kind)
    if data.tell() > _MOST_PNG_BYTES:
        kind = "jpeg"
        image.save(data := BytesIO(), kind, quality=85)
    return Outcome(
        (text,), images=(f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}",)
    )
