"""How the formats are told apart, without importing their readers."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.core.names import PICTURE_SUFFIXES
from harness.core.settings import Reading
from harness.formats import files
from harness.formats.folders import Folder, scan


def suffix_of(path: Path) -> str:
    return path.suffix[1:].lower()


def is_json(path: Path, head: str) -> bool:
    """A NUL means UTF-16, for which detection has a better message than a parser."""
    return head.startswith(("{", "[")) or (suffix_of(path) == "json" and "\0" not in head)


def is_odgt(path: Path, head: str) -> bool:
    """mmdetection writes the same records as one JSON list."""
    has_records = head.startswith(("{", "[")) and re.search(r'"[gd]tboxes"\s*:', head)
    return bool(has_records) or (path.suffix.lower() == ".odgt" and "\0" not in head)


def is_xml(path: Path, head: str) -> bool:
    return not is_json(path, head) and (head.startswith("<") or suffix_of(path) == "xml")


def _has_cvat_root(head: str) -> bool:
    return bool(re.search(r"<annotations[\s>]", head.replace("\0", "")))


def is_cvat(path: Path, head: str) -> bool:
    return is_xml(path, head) and _has_cvat_root(head)


def _has_rows(path: Path, head: str) -> bool:
    return "\0" not in head and not is_json(path, head) and not is_xml(path, head)


def is_csv(path: Path, head: str) -> bool:
    from harness.formats.tabular.read import has_header

    return _has_rows(path, head) and (suffix_of(path) in ("csv", "tsv") or has_header(head))


def is_text(path: Path, head: str) -> bool:
    return suffix_of(path) == "txt" and _has_rows(path, head) and not is_csv(path, head)


def is_picture_list(path: Path, head: str) -> bool:
    first_line = head.partition("\n")[0].strip()
    return is_text(path, head) and first_line.rpartition(".")[2].lower() in PICTURE_SUFFIXES


def is_voc_results(path: Path, head: str) -> bool:
    from harness.formats.voc.result_files import result_files

    return is_text(path, head) and bool(result_files(Folder.of_file(path, "txt")))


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
