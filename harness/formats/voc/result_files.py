"""The VOC devkit's results: a file per class, with rows `image score xmin ymin xmax ymax`."""

import re
from dataclasses import replace

import numpy as np

from harness.core.boxes import is_normalized, to_xywh
from harness.core.settings import Reading
from harness.core.table import Images, Table
from harness.findings import InputError, listed
from harness.formats.build import classes_of_labels, malformed, voc_pixels_for
from harness.formats.folders import Folder
from harness.formats.rows.scan import read_rows
from harness.formats.splits import choose_split

# py-faster-rcnn puts a random salt after `comp4`; mmdetection and others drop the prefix.
FILE_NAME = re.compile(r"(?:^|/)(?:comp\d[^/]*?_)?det_([^_/]+)_([^/]+)\.txt$", re.IGNORECASE)


def result_files(folder: Folder) -> list[str]:
    names = folder.files("txt")
    matching = [name for name in names if "det_" in name.lower() and FILE_NAME.search(name)]
    if any("comp" in name.lower() for name in matching):
        return matching
    are_frames = all(name[:-4].rpartition("_")[2].isdigit() for name in matching)  # such as det_cam_0001.txt
    return matching if len(matching) == len(names) and not are_frames else []


def read(folder: Folder, reading: Reading) -> Table:
    found = {name: match.groups() for name in result_files(folder) if (match := FILE_NAME.search(name))}
    splits = sorted({split for split, _ in found.values()})
    split = choose_split(splits, reading.split if len(splits) > 1 else None, folder.root)
    names = [name for name in found if found[name][0] == split]
    classes, class_of_file = classes_of_labels([found[name][1] for name in names], numbered=False)
    if len(classes) < len(names):
        twice = [name for name, row in zip(names, class_of_file, strict=True) if (class_of_file == row).sum() > 1]
        raise InputError.of(
            "ambiguous-folder",
            f"{folder.root} has several files for one class, as from more than one run: {listed(twice)}. "
            "Give each run its own folder.",
        )
    paths = folder.paths(names)
    rows = read_rows(paths, reading.encoding, most_numbers=5, per_class=True)
    layout = reading.box or "xyxy"
    source = replace(
        rows.source(folder.root, paths, "voc-results"),
        box=layout,
        voc_pixels=voc_pixels_for(layout, reading),
        is_results=True,
    )
    if len(short := np.flatnonzero(rows.length != 5)):
        raise malformed(source.locate(int(short[0])), "expected `image score xmin ymin xmax ymax`")
    return Table(
        Images.unsized(rows.labels),
        classes,
        rows.label,
        class_of_file[rows.file],
        to_xywh(rows.columns(1, 4), layout, source.voc_pixels),
        np.zeros(len(rows), np.uint8),
        source,
        score=rows.columns(0, 1)[:, 0].copy(),
        normalized=is_normalized(layout),
    )
