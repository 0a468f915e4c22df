"""How the formats are told apart, without importing their readers."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.core.names import PICTURE_SUFFIXES
from harness.core.settings import Reading
from harness.formats import files
from harness.formats.folders import Folder, scan
from harness.support.frozen import frozen


@frozen
class FileStart:
    path: Path
    suffix: str  # in lower case, without its dot
    head: str


def is_json(start: FileStart) -> bool:
    """A NUL means UTF-16, for which detection has a better message than a parser."""
    return start.head.startswith(("{", "[")) or (start.suffix == "json" and "\0" not in start.head)


def is_xml(start: FileStart) -> bool:
    return not is_json(start) and (start.head.startswith("<") or start.suffix == "xml")


def _has_cvat_root(head: str) -> bool:
    return bool(re.search(r"<annotations[\s>]", head.replace("\0", "")))


def is_cvat(start: FileStart) -> bool:
    return is_xml(start) and _has_cvat_root(start.head)


def _has_rows(start: FileStart) -> bool:
    return "\0" not in start.head and not is_json(start) and not is_xml(start)


def is_csv(start: FileStart) -> bool:
    from harness.formats.tabular.read import has_header

    return _has_rows(start) and (start.suffix in ("csv", "tsv") or has_header(start.head))


def is_text(start: FileStart) -> bool:
    return start.suffix == "txt" and _has_rows(start) and not is_csv(start)


def is_picture_list(start: FileStart) -> bool:
    first_line = start.head.partition("\n")[0].strip()
    return is_text(start) and first_line.rpartition(".")[2].lower() in PICTURE_SUFFIXES


def is_voc_results(start: FileStart) -> bool:
    from harness.formats.voc.result_files import result_files

    return is_text(start) and bool(result_files(Folder.of_file(start.path, "txt")))


def cvat_files(folder: Folder) -> list[str]:
    names = folder.files("xml")
    return names if len(names) == 1 and _has_cvat_root(files.head_of(folder.root / names[0])) else []


def text_files(folder: Folder) -> list[str]:
    """Results are sometimes saved as JSON under the suffix `.txt`."""
    from harness.formats.yolo.layout import label_files

    names = label_files(folder)
    return names if names and not files.head_of(folder.root / names[0]).startswith(("{", "[")) else []


def description_of(root: Path, _: Sequence[str], reading: Reading) -> Path | None:
    """A run's folder may hold a copy of the dataset's description, which leads to labels and not to predictions."""
    from harness.formats.yolo.layout import description_in

    return None if reading.side == "predictions" else description_in(root)


def annotations_of(root: Path, subfolders: Sequence[str], reading: Reading) -> Path | None:
    """The `Annotations` folder of a VOC devkit. COCO's `annotations` holds JSON."""
    if reading.side != "predictions" and root.name == "Annotations" and reading.split:
        return root
    for name in subfolders:
        if name.lower() == "annotations" and "xml" in (inside := scan(root / name).by_suffix) and "json" not in inside:
            return root / name
    return None
