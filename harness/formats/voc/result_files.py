"""The VOC devkit's results: a file per class, with rows `image score xmin ymin xmax ymax`."""

import re

from harness.core.settings import Reading
from harness.core.table import Table
from harness.formats.build import voc_pixels_for
from harness.formats.folders import Folder
from harness.formats.rows.per_class import read_class_rows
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
    class_of_file, layout = {name: own for name, (of, own) in found.items() if of == split}, reading.box or "xyxy"
    pixels = voc_pixels_for(layout, reading)
    return read_class_rows(folder, class_of_file, reading, "voc-results", "xmin ymin xmax ymax", layout, pixels)[0]
