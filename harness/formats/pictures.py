"""Where the pictures of a table's images are, and the sizes that they give."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.arrays import Floats
from harness.core.names import without_picture_suffix
from harness.core.table import Images, Source
from harness.findings import InputError
from harness.formats import files
from harness.formats.folders import scan


def picture_sizes(paths: Sequence[str]) -> Floats:
    return np.array([files.picture_size(path) for path in paths], np.float64).reshape(-1, 2)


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
            return images.with_pictures(found)
    return images


def picture_folders(source: Source, named: Path | None) -> list[Path]:
    """The folder that was named, or else those where datasets of each format keep their pictures."""
    if named or source.in_memory:
        return [named] if named else []
    dataset = Path(source.path)
    beside = dataset if files.is_folder(dataset) else dataset.parent
    near = dict.fromkeys([beside, dataset.parent, dataset.parent.parent])
    names = ["JPEGImages", "images", "image_2", source.split or dataset.stem.rpartition("_")[2]]
    folders = [base / name for base in near for name in names if name and files.is_folder(base / name)]
    with suppress(InputError):  # A folder may let its files be read without letting them be listed.
        if files.entries(beside, (".jpg", ".jpeg", ".png"))[0]:
            folders.append(beside)
    return folders


def with_sizes(images: Images, folders: Sequence[Path]) -> Images:
    """Sizes that the annotations lack, from the pictures."""
    images = locate_pictures(images, folders)
    pictures, sizes = images.pictures, images.sizes.copy()
    unknown = [row for row, picture in enumerate(pictures) if picture and math.isnan(sizes[row, 0])]
    sizes[unknown] = picture_sizes([pictures[row] for row in unknown])
    return replace(images, sizes=sizes) if unknown else images
