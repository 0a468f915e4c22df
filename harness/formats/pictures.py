"""The sizes of pictures, from their headers, and where the pictures of a table are."""

import threading
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.table import Floats, Images, without_picture_suffix
from harness.findings import InputError
from harness.formats.files import scan

ORIENTATION_TAG = 274
QUARTER_TURNS = (5, 6, 7, 8)
_PILLOW_SETTINGS = threading.Lock()


def picture_sizes(paths: Sequence[str]) -> Floats:
    """Width and height of each upright picture: labels refer to the picture as EXIF turns it."""
    from PIL import Image

    sizes = np.empty((len(paths), 2))
    with _PILLOW_SETTINGS, warnings.catch_warnings(action="ignore"):
        pixel_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None  # nothing is decoded, so any size is safe
        try:
            for row, path in enumerate(paths):
                with Image.open(path) as picture:
                    # The base method reads the header alone; PNG's own would decode the picture. TIFF turns itself.
                    turn = "exif" in picture.info and Image.Image.getexif(picture).get(ORIENTATION_TAG)
                    sizes[row] = picture.size[::-1] if turn in QUARTER_TURNS else picture.size
        except (OSError, ValueError, SyntaxError) as failure:
            cause = getattr(failure, "strerror", None) or "it is damaged, or of a kind that Pillow cannot open"
            raise InputError.of("unreadable-picture", f"{path}: cannot read the picture's size: {cause}.") from None
        finally:
            Image.MAX_IMAGE_PIXELS = pixel_limit
    return sizes


def locate_pictures(images: Images, folders: Sequence[Path]) -> Images:
    """The images with the path of each one's picture, or an empty path, from the first folder that has any."""
    if images.pictures:
        return images
    for root in folders:
        folder = scan(root)
        names = folder.pictures()
        by_path = dict(zip(map(without_picture_suffix, names), folder.paths(names), strict=True))
        by_stem: dict[str, str] = {}
        for path, picture in by_path.items():
            stem = path.rpartition("/")[2]
            by_stem[stem] = "" if stem in by_stem else picture
        found = [
            by_path.get(path) or by_stem.get(stem, "") for path, stem in zip(images.paths, images.stems, strict=True)
        ]
        if any(found):
            return replace(images, pictures=found)
    return images


def usual_picture_folders(dataset: Path, split: str | None) -> list[Path]:
    """Where datasets of each format keep their pictures."""
    near = [dataset] if dataset.is_dir() else []
    near += [dataset.parent, dataset.parent.parent]
    names = ["JPEGImages", "images", split or dataset.stem.rpartition("_")[2]]
    folders = [base / name for base in near for name in names if name and (base / name).is_dir()]
    beside = dataset if dataset.is_dir() else dataset.parent
    return [*folders, beside] if any(beside.glob("*.[jJpP][pPnN]*[gG]")) else folders


def with_sizes(images: Images, folders: Sequence[Path]) -> Images:
    """Sizes that the annotations lack, from the pictures."""
    images = locate_pictures(images, folders)
    unknown = [
        row for row in np.flatnonzero(np.isnan(images.sizes[:, 0])).tolist() if images.pictures and images.pictures[row]
    ]
    if not (unknown and images.pictures):
        return images
    sizes = images.sizes.copy()
    sizes[unknown] = picture_sizes([images.pictures[row] for row in unknown])
    return replace(images, sizes=sizes)
