"""How the benchmarks' files are told from others, without importing their readers."""

import re
from pathlib import Path
from weakref import WeakKeyDictionary

from harness.formats import files
from harness.formats.folders import Folder
from harness.formats.yolo.layout import NOT_LABELS, label_files

_NUMBER, _GAP = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?", r"[ \t,;]+"
_SIDE, _FLAG = r"(?:[2-9]|[1-9]\d+)(?:\.\d*)?|[1-9]\.\d+e\+0[1-4]", r"(?:-1|[012])(?:\.0*)?(?:e\+00)?"
ROWS = {
    "dota": rf"(?:imagesource|gsd|acquisition dates):.*|(?:{_NUMBER}{_GAP}){{8}}\d*\"?[^\W\d].*",
    "kitti": rf"\"?[^\W\d][\w\"-]*(?:{_GAP}{_NUMBER}){{14,15}}",
    "visdrone": _GAP.join([_NUMBER, _NUMBER, *[f"(?:{_SIDE})"] * 2, _NUMBER, _NUMBER, _FLAG, _FLAG]) + ",?",
}
WIDER_RESULTS = rf"[^\n]+\n\s*\d+\s*(?:\Z|\n\s*(?:{_NUMBER}{_GAP}){{4}}{_NUMBER}[ \t]*(?:\n|\Z))"
DOTA_RESULTS = re.compile(r"(?:^|/)Task([12])_([^/]+)\.txt$", re.IGNORECASE)
WIDER_FILE = re.compile(r"(?:^|/)wider_(face|easy|medium|hard)_(\w+)\.mat$", re.IGNORECASE)
SAMPLE_LINES = 20

_HEADS: WeakKeyDictionary[Folder, str] = WeakKeyDictionary()  # Each format in turn asks for the same one.


def _first_head(folder: Folder) -> str:
    """The start of the first label file that is not empty."""
    if folder not in _HEADS:
        names = (name for name in folder.files("txt") if not NOT_LABELS.fullmatch(name, name.rfind("/") + 1))
        _HEADS[folder] = next(filter(None, (files.head_of(folder.root / name) for name in names)), "")
    return _HEADS[folder]


def has_rows_of(format: str, _: Path, head: str) -> bool:
    """Most lines decide, so that a damaged one gets its reader's message. NULs are left by UTF-16."""
    lines = [line.strip() for line in head.replace("\0", "").lstrip("\ufffd").splitlines()[:SAMPLE_LINES]]
    lines = [line for line in lines if line and not line.startswith("# ")]
    if format == "widerface":
        return bool(re.match(WIDER_RESULTS, "\n".join(lines)))
    fitting = sum(bool(re.fullmatch(ROWS[format], line)) for line in lines)
    return fitting > 0 and 2 * fitting >= len(lines)


def files_of(format: str, folder: Folder) -> list[str]:
    return label_files(folder) if has_rows_of(format, folder.root, _first_head(folder)) else []


def dota_results(folder: Folder) -> list[str]:
    return [name for name in folder.files("txt") if "ask" in name.lower() and DOTA_RESULTS.search(name)]


def is_dota_result(path: Path, _: str) -> bool:
    return bool(DOTA_RESULTS.search(path.name))


def wider_files(folder: Folder) -> list[str]:
    return list(filter(WIDER_FILE.search, folder.files("mat")))


def is_wider_file(path: Path, _: str) -> bool:
    return bool(WIDER_FILE.search(path.name))
