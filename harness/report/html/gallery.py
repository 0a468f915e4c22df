"""Small copies of the worst images' pictures, to embed in the HTML report."""

import base64
import io

from PIL import Image, ImageOps

from harness.support.frozen import frozen

LONGEST_SIDE = 520


@frozen
class Thumbnail:
    uri: str
    width: int
    height: int
    original: tuple[int, int]


def thumbnail(path: str) -> Thumbnail | None:
    """None for a picture that cannot be decoded: the report can do without it."""
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file).convert("RGB")
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError, Image.DecompressionBombWarning:
        return None
    original, data = picture.size, io.BytesIO()
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.save(data, "JPEG", quality=72)
    return Thumbnail(f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}", *picture.size, original)
