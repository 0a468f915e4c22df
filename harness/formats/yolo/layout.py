"""Telling a YOLO dataset's label files and its description from the other files of a folder."""

import re
from pathlib import Path

from harness.findings import InputError, listed
from harness.formats import files
from harness.formats.folders import Folder

_ROW = re.compile(r"(?:[ \t,;]+[-+]?[.\d][-+.\deE]*){4}(?![^\s,;])")
NOT_LABELS = re.compile(
    r"(classes|predefined_classes|labels|labelmap|train|val|valid|test|readme.*|license)\.txt", re.I
)


def label_files(folder: Folder) -> list[str]:
    """A picture may be called `test.jpg`, so a name alone does not rule a file out."""
    return [
        name
        for name in folder.files("txt")
        if not NOT_LABELS.fullmatch(name, name.rfind("/") + 1) or _starts_with_row(folder.root / name)
    ]


def _starts_with_row(path: Path) -> bool:
    return bool(_ROW.search(files.head_of(path).replace("\0", "").partition("\n")[0][:500]))


def description_in(folder: Path) -> Path | None:
    """The folder's data.yaml or obj.data, under any name."""
    candidates = [
        folder / name for name in files.entries(folder, (".yaml", ".yml", ".data"))[0] if files.is_file(folder / name)
    ]
    candidates = [path for path in candidates if re.search(rb"(?m)^\W*(names|nc)\b", files.read_bytes(path))]
    usual = [path for path in candidates if path.stem.lower() in ("data", "dataset", "obj")]
    if len(usual or candidates) > 1:
        names = [path.name for path in candidates]
        raise InputError.of(
            "ambiguous-folder", f"{folder} has several descriptions: {listed(names)}. Pass one of them."
        )
    return next(iter(usual or candidates), None)
