"""The size of a picture, from its header. Labels refer to the picture as EXIF turns it. Call it through files.py."""

import threading
from functools import partial

from PIL import Image

from harness.support.isolation import isolated

ORIENTATION_TAG = 274
QUARTER_TURNS = (5, 6, 7, 8)
_PIXEL_LIMIT = threading.Lock()


def upright_size(path: str) -> tuple[int, int]:
    """Nothing is decoded, so any size is safe. But Pillow's limit on pixels is the whole process's to lift."""
    try:
        return _from_header(path)
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        return isolated(partial(_without_pixel_limit, path))


def _from_header(path: str) -> tuple[int, int]:
    with Image.open(path) as picture:
        # The base method reads the header alone; PNG's own would decode the picture. TIFF turns itself.
        turn = "exif" in picture.info and Image.Image.getexif(picture).get(ORIENTATION_TAG)
        return picture.size[::-1] if turn in QUARTER_TURNS else picture.size


def _without_pixel_limit(path: str) -> tuple[int, int]:
    with _PIXEL_LIMIT:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return _from_header(path)
        finally:
            Image.MAX_IMAGE_PIXELS = limit  # The gallery decodes pictures, and relies on it.
