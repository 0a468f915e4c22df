"""Files to a table and back. A format is one entry of `FORMATS`; detection, help and `convert` follow from it.

`harness --help` reads this table, so the entries name their functions without importing them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.support.deferred import deferred
from harness.support.frozen import frozen

if TYPE_CHECKING:
    from harness.core.settings import Reading, Side
    from harness.core.table import Table
    from harness.formats.folders import Folder
    from harness.support.atomic import Content


@frozen
class Writer:
    # It gives the files by name. The one file of a format that needs no folder has an empty name.
    write: Callable[[Table, Reading], dict[str, Content]]
    holds: tuple[str, ...]  # The facts of losses.py, and the shapes, that it keeps.
    label_files: Callable[[Path], list[str]] | None = None  # A folder's files of this format, if it writes folders.
    # It gives the shapes that are kept only in part: for each, how many rows lose something, and the words for that.
    shape_losses: Callable[[Table], dict[str, tuple[int, str]]] = lambda table: {}


@frozen
class Format:
    """A format has `read` for one file, `read_folder` for a file per image or class, or both."""

    title: str  # as help and messages name it
    suffixes: tuple[str, ...] = ()
    recognise: Callable[[Path, str], bool] | None = None  # It gets a file's start too. Without it, the suffix decides.
    read: Callable[[Path, Reading], Table] | None = None
    files_in: Callable[[Folder], list[str]] | None = None  # The files of a folder that are this format's.
    read_folder: Callable[[Folder, Reading], Table] | None = None
    # Given a dataset's root and the names of its subfolders, it finds a path for `read` that stands for the whole.
    find_in: Callable[[Path, Sequence[str], Reading], Path | None] | None = None
    labels_in: str | None = None  # the name of the folder in a dataset's root that has its label files
    has_fixed_rows: bool = False  # If so, stating what a row holds says that a file is not in this format.
    sides: tuple[Side, ...] = ("truth", "predictions")  # those for which help offers it
    writer: Writer | None = None


def _function(path: str) -> Callable[..., Any]:
    module, _, name = path.rpartition(".")
    return deferred(f"formats.{module}", name)


def _benchmark_rows(name: str, title: str, reader: str, **fields: Any) -> Format:
    """A text file per image, known by the look of its rows."""
    return Format(
        title,
        ("txt",),
        recognise=partial(_function("benchmarks.clues.has_rows_of"), name),
        files_in=partial(_function("benchmarks.clues.files_of"), name),
        read_folder=_function(f"benchmarks.{name}.{reader}"),
        has_fixed_rows=True,
        **fields,
    )


# The first that recognises its input reads it, so a narrow format stands above a wide one.
FORMATS: dict[str, Format] = {
    "crowdhuman": Format(
        "CrowdHuman's odgt",
        ("odgt", "json"),
        recognise=_function("clues.is_odgt"),
        read=_function("benchmarks.crowdhuman.read"),
    ),
    "coco": Format(
        "COCO JSON",
        ("json",),
        recognise=_function("clues.is_json"),
        read=_function("coco.read.read"),
        writer=Writer(
            _function("coco.write.write"),
            (
                *("crowd", "ignore", "rotated", "mask", "keypoints", "area", "ids", "sizes", "class-list"),
                *("image-labels", "citypersons"),
            ),
        ),
    ),
    "yolo": Format(
        "a data.yaml",
        ("yaml", "yml", "data"),
        read=_function("yolo.dataset.read_description"),
        find_in=_function("clues.description_of"),
        writer=Writer(
            _function("yolo.write.write"),
            ("class-list",),
            _function("yolo.write.label_files_in"),
            _function("yolo.write.shape_losses"),
        ),
    ),
    "voc-devkit": Format(
        "a VOC devkit",
        read=_function("voc.read.read_devkit"),
        find_in=_function("clues.annotations_of"),
        sides=("truth",),
    ),
    "cvat": Format(
        "CVAT XML",
        ("xml",),
        recognise=_function("clues.is_cvat"),
        read=_function("cvat.read"),
        files_in=_function("clues.cvat_files"),
        read_folder=_function("cvat.read_export"),
    ),
    "voc": Format(
        "VOC XML",
        ("xml",),
        recognise=_function("clues.is_xml"),
        files_in=lambda folder: folder.files("xml"),
        read_folder=_function("voc.read.read"),
        writer=Writer(
            _function("voc.write.write"),
            ("difficult", "sizes"),
            _function("voc.write.label_files_in"),
            _function("voc.write.shape_losses"),
        ),
    ),
    "csv": Format(
        "CSV",
        ("csv", "tsv"),
        recognise=_function("clues.is_csv"),
        read=_function("tabular.read.read"),
        writer=Writer(
            _function("tabular.write.write"), ("crowd", "difficult", "rotated", "area", "ids", "sizes", "class-list")
        ),
    ),
    "widerface": Format(
        "WIDER FACE's MATLAB files",
        ("mat",),
        recognise=_function("benchmarks.clues.is_wider_file"),
        read=_function("benchmarks.widerface.read_file"),
        files_in=_function("benchmarks.clues.wider_files"),
        read_folder=_function("benchmarks.widerface.read_folder"),
        sides=("truth",),
    ),
    "widerface-results": _benchmark_rows("widerface", "WIDER FACE results", "read_results", sides=("predictions",)),
    "dota-results": Format(
        "DOTA results",
        ("txt",),
        recognise=_function("benchmarks.clues.is_dota_result"),
        files_in=_function("benchmarks.clues.dota_results"),
        read_folder=_function("benchmarks.dota.read_results"),
        sides=("predictions",),
    ),
    "dota": _benchmark_rows("dota", "DOTA labels", "read_labels", labels_in="labelTxt", sides=("truth",)),
    "kitti": _benchmark_rows("kitti", "KITTI", "read", labels_in="label_2"),
    "visdrone": _benchmark_rows("visdrone", "VisDrone", "read", labels_in="annotations"),
    "picture-list": Format(
        "a list of pictures",
        ("txt",),
        recognise=_function("clues.is_picture_list"),
        read=_function("yolo.dataset.read_image_list"),
    ),
    "voc-results": Format(
        "VOC results",
        ("txt",),
        recognise=_function("clues.is_voc_results"),
        files_in=_function("voc.result_files.result_files"),
        read_folder=_function("voc.result_files.read"),
        sides=("predictions",),
    ),
    "text": Format(
        "YOLO or other text rows",
        ("txt",),
        recognise=_function("clues.is_text"),
        files_in=_function("clues.text_files"),
        read_folder=_function("yolo.dataset.read_folder"),
    ),
}


def titles(side: Side | None = None) -> str:
    return ", ".join(format.title for format in FORMATS.values() if side is None or side in format.sides)


def writers() -> dict[str, Writer]:
    return {name: format.writer for name, format in FORMATS.items() if format.writer}
