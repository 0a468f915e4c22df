"""Copies among a folder's label files, which show in having their originals' names and no predictions."""

import re
from collections import Counter

import numpy as np

from harness.core.arrays import Array, Bools
from harness.core.names import BACKUP_WORDS, SET_ASIDE_WORDS, words_of
from harness.core.table import Images

# These are what file managers and people add to the name of a copy.
_COPY_WORDS = "|".join(sorted(BACKUP_WORDS | SET_ASIDE_WORDS))
_COPY = re.compile(rf"(.+?)(?: ?\(\d\)|[-_. ]+\(?(?:{_COPY_WORDS})\)?(?: \(?\d\)?)?)", re.I)


def unpredicted_copy(images: Images, covered: Bools, missing: Array) -> str | None:
    """The name of such a file or subfolder. `missing` are the images with objects and without predictions."""
    paths, pictures = set(images.paths), images.pictures
    for row in missing.tolist():
        name, has_picture = _COPY.fullmatch(images.paths[row]), bool(pictures and pictures[row])
        if name and name[1] in paths and not has_picture:
            return images.names[row]
    return _copied_folder(images, covered, missing)


def _copied_folder(images: Images, covered: Bools, missing: Array) -> str | None:
    """A subfolder without predictions, whose name suggests a backup or whose files have namesakes at the top."""
    below = [row for row in missing.tolist() if "/" in images.paths[row]]
    if not below:
        return None
    top = {path for path in images.paths if "/" not in path}
    predicted = {images.paths[row].partition("/")[0] for row in np.flatnonzero(covered).tolist()}
    balance: Counter[str] = Counter()
    for row in below:
        balance[images.paths[row].partition("/")[0]] += 1 if images.stems[row] in top else -1
    telling = BACKUP_WORDS | SET_ASIDE_WORDS if top else BACKUP_WORDS
    copies = (folder for folder, count in balance.items() if count > 0 or words_of(folder) & telling)
    return next((folder for folder in copies if folder not in predicted), None)
