"""The one spelling of a name, an id or a class number, however a file writes it."""

import re
import unicodedata
from numbers import Real
from typing import Any

Id = int | str

PICTURE_SUFFIXES = frozenset("avif bmp dng gif heic heif jfif jp2 jpeg jpg mpo pgm png ppm tif tiff webp".split())
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,39})(\.0+)?")
_CLASS_NUMBER = re.compile(r"[+-]?[0-9]{1,9}(\.[0-9]*)?([eE][+-]?[0-9]{1,2})?")
BACKUP_WORDS = frozenset("backup backups bak".split())
# A folder with one of these words may be a backup, but also a class or a part of the set.
SET_ASIDE_WORDS = frozenset("old copy orig original originals trash removed deleted archive archived unused".split())


def as_id(value: Any) -> Id | None:
    """One form for `7`, `7.0` and `"7"`. Text with leading zeros stays text. None if the value is no id."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        whole = _WHOLE.fullmatch(value)
        return int(whole[1]) if whole else value
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return int(value)  # type: ignore[call-overload]
    return None


def class_number(label: str) -> int | None:
    """The whole number that a label such as `3`, `3.0` or `3.0e+00` spells."""
    return int(float(label)) if _CLASS_NUMBER.fullmatch(label) and float(label).is_integer() else None


def clean_name(name: object) -> str:
    """One spelling for names that differ only in Unicode form or whitespace."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def without_picture_suffix(name: str) -> str:
    """The path of an image with forward slashes and no extension. Other dots belong to the name."""
    name = (name if name.isascii() else unicodedata.normalize("NFC", name)).strip().replace("\\", "/")
    base, dot, suffix = name.rpartition(".")
    return base if dot and suffix.lower() in PICTURE_SUFFIXES else name


def bare_spelling(name: str) -> str:
    """What is left of a class's name without case, character width, and trailing punctuation, signs or spaces."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return folded.rstrip("".join(own for own in folded if unicodedata.category(own)[0] in "PSZ")) or folded


def words_of(name: str) -> set[str]:
    """Those of a file's or a folder's name, in lower case."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"back[-_ ]up", "backup", name.lower())))
