"""Pascal VOC XML: a folder with a file per image, or a devkit root with a split. The file's own stem is the key."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from lxml import etree

from harness.core.arrays import Array, Floats, factorize
from harness.core.boxes import is_normalized, to_xywh
from harness.core.flags import DIFFICULT, OUTLINED
from harness.core.names import without_picture_suffix
from harness.core.settings import Reading
from harness.core.table import Images, Source, Table
from harness.findings import InputError, counted, listed, quoted
from harness.formats import files
from harness.formats.build import ORDINARY, UPRIGHT, classes_of_labels, known_sizes, left_out, malformed, voc_pixels_for
from harness.formats.cells import ambiguous_comma, as_numbers, as_verdict, could_mark_thousands
from harness.formats.folders import Folder, scan
from harness.formats.splits import choose_split, in_split
from harness.formats.xml_parsing import new_parser, parse_xml
from harness.support.threads import spans

CORNERS = {"xmin": 0, "ymin": 1, "xmax": 2, "ymax": 3}
TURNED_FIELDS = ("cx", "cy", "w", "h", "angle")  # These are in roLabelImg's <robndbox>.
# Tools add these to an object, as a tag or among its <attributes>. VOC's own scripts read none of them.
UNREAD = {"angle": UPRIGHT} | dict.fromkeys(("ignore", "iscrowd", "is_crowd"), ORDINARY)


@dataclass
class _Texts:
    """The text of every field that is read, before any of it becomes a number."""

    widths: list[str | None] = field(default_factory=list)
    heights: list[str | None] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    names: list[str | None] = field(default_factory=list)
    corners: list[str | None] = field(default_factory=list)
    difficult: list[str | None] = field(default_factory=list)
    scores: list[str | None] = field(default_factory=list)
    rotations: dict[int, str | None] = field(default_factory=dict)  # CVAT's, by object
    turned: dict[int, list[str | None]] = field(default_factory=dict)  # roLabelImg's, by object
    unread: dict[str, list[int]] = field(default_factory=dict)  # the objects on which each such field is set


def read_devkit(annotations: Path, reading: Reading) -> Table:
    """An `Annotations` folder, limited to a split if `ImageSets/Main` beside it has any."""
    folder, skipped = scan(annotations).without_backups("xml")
    main = annotations.parent / "ImageSets" / "Main"
    lists = {name[:-4]: main / name for name in scan(main).files("txt")} if files.is_folder(main) else {}
    # `cat_test` is no split.
    splits = [name for name in lists if name.rpartition("_")[2] not in lists or "_" not in name]
    if not splits and (not reading.split or reading.side == "predictions"):
        return read(folder, reading).noting(*skipped)
    split = choose_split(list(lists) if reading.split in lists else splits, reading.split, annotations.parent)
    present = {without_picture_suffix(name[:-4]): name for name in folder.files("xml")}
    lines = [without_picture_suffix(line) for line in files.read_lines(lists[split], reading.encoding)]
    keys = list(dict.fromkeys(line if line in present else (line.split() or [""])[0] for line in lines))
    if not keys:
        raise InputError.of("no-objects", f"{lists[split]} lists no images. Is this the right split?")
    if missing := [key for key in keys if key not in present]:
        message = (
            f"{lists[split]} lists {counted(len(missing), 'image')} with no XML file in {annotations}: "
            f"{listed(missing)}."
        )
        raise InputError.of("missing-path", message)
    table = read(Folder(annotations, {"xml": sorted(present[key] for key in keys)}), reading)
    return in_split(table, split)


def read(folder: Folder, reading: Reading) -> Table:
    names = folder.files("xml")
    paths = folder.paths(names)
    texts, parser = _Texts(), new_parser()
    for span in spans(len(paths), files.FILES_PER_TASK):
        for path, data in zip(paths[span], files.read_many(paths[span]), strict=True):
            _collect(parse_xml(data, path, parser, reading.encoding), path, texts)
    layout = reading.box or "xyxy"
    starts = np.array(texts.starts, np.int64)
    source = Source(
        str(folder.root), "voc", layout, voc_pixels_for(layout, reading), unit="object", files=paths, file_starts=starts
    )
    labels, label = factorize(texts.names)
    if nameless := [code for code, name in enumerate(labels) if not (name and name.strip())]:
        raise malformed(source.locate(int(np.argmax(label == nameless[0]))), "no <name>")
    classes, class_of_label = classes_of_labels([name or "" for name in labels], numbered=False)
    unboxed = [row for row in texts.turned if texts.corners[4 * row : 4 * row + 4] == [None] * 4]
    for row in unboxed:
        texts.corners[4 * row : 4 * row + 4] = ["0"] * 4
    corners = _numbers(texts.corners, source, 4, "<bndbox>", "with numbers for xmin, ymin, xmax and ymax")
    scored = any(texts.scores)
    table = Table(
        Images([name[:-4] for name in names], known_sizes(texts.widths, texts.heights)),
        classes,
        np.repeat(np.arange(len(paths), dtype=np.int32), np.diff(starts, append=len(label))),
        class_of_label[label],
        to_xywh(corners.reshape(-1, 4), layout, source.voc_pixels),
        _difficult_flags(texts.difficult, source),
        source,
        score=_numbers(texts.scores, source, 1, "<score>", "that is a number, though others have") if scored else None,
        normalized=is_normalized(layout),
        findings=tuple(
            left_out(source.locate(rows[0]), f"<{tag}>", len(rows), UNREAD[tag]) for tag, rows in texts.unread.items()
        ),
    )
    return _with_rotations(table, texts, unboxed, reading) if texts.rotations or texts.turned else table


def _with_rotations(table: Table, texts: _Texts, unboxed: list[int], reading: Reading) -> Table:
    """CVAT turns the <bndbox>. An object that has both a <robndbox> and a <bndbox> keeps the second as its box."""
    from harness.geometry.quads import turned

    source, angles, box = table.source, np.zeros(len(table)), table.box.copy()
    rows = list(texts.rotations)
    angles[rows] = _numbers(list(texts.rotations.values()), source, 1, "rotation", "that is a number", rows)
    if not (rows := list(texts.turned)):
        return turned(table, angles, reading.angle or "degrees-clockwise")
    cells = [cell for own in texts.turned.values() for cell in own]
    numbers = _numbers(cells, source, 5, "<robndbox>", "with numbers for cx, cy, w, h and angle", rows).reshape(-1, 5)
    angles = np.radians(angles)
    box[rows], angles[rows] = to_xywh(numbers[:, :4], "cxcywh"), numbers[:, 4]
    rotated = turned(replace(table, box=box), angles, reading.angle or "radians-clockwise")
    has_both = np.isin(np.arange(len(table)), sorted(set(rows) - set(unboxed))) & np.isfinite(rotated.box).all(axis=1)
    flags = rotated.flags & ~(has_both * np.uint8(OUTLINED))
    return replace(rotated, box=np.where(has_both[:, None], table.box, rotated.box), flags=flags)


def _collect(root: etree._Element, path: str, texts: _Texts) -> None:
    if root.tag != "annotation":
        raise InputError.of("unknown-format", f"{path} is not VOC XML: its root is <{root.tag!s}>, not <annotation>.")
    size = {side.tag: side.text for element in root.iterchildren("size") for side in element}
    texts.widths.append(size.get("width"))
    texts.heights.append(size.get("height"))
    texts.starts.append(len(texts.names))
    for element in root.iterchildren("object"):  # A <part> lies deeper, and has a name and a box too.
        name = difficult = score = None
        corners: list[str | None] = [None] * 4
        for child in element:
            tag = child.tag
            if tag == "name":
                name = child.text
            elif tag == "bndbox":
                if corners[0] is not None:
                    problem = "an <object> with more than one <bndbox>. Give each box its own <object>"
                    raise malformed(f"{path} line {child.sourceline}", problem)
                for corner in child:
                    if (place := CORNERS.get(corner.tag)) is not None:  # type: ignore[arg-type]
                        corners[place] = corner.text
            elif tag == "difficult" or tag == "Difficult":
                difficult = child.text
            elif tag == "score" or tag == "confidence":
                score = child.text
            elif tag == "robndbox":
                texts.turned[len(texts.names)] = [child.findtext(name) for name in TURNED_FIELDS]
            elif tag in UNREAD or tag == "attributes" or tag == "rotation":
                _collect_further(child, texts)
        texts.names.append(name)
        texts.corners += corners
        texts.difficult.append(difficult)
        texts.scores.append(score)
    if texts.starts[-1] == len(texts.names) and (stray := root.find(".//bndbox")) is not None:
        raise malformed(f"{path} line {stray.sourceline}", "a <bndbox> that is not in <annotation><object>")


def _collect_further(element: etree._Element, texts: _Texts) -> None:
    attributes = [(own.findtext("name"), own.findtext("value")) for own in element.iterchildren("attribute")]
    for name, value in attributes or [(str(element.tag), element.text)]:
        if not (value and value.strip()) or as_verdict(value) is False:
            continue
        if name == "rotation":
            texts.rotations[len(texts.names)] = value
        elif name in UNREAD:
            texts.unread.setdefault(name, []).append(len(texts.names))


def _numbers(
    texts: list[str | None], source: Source, per_object: int, field: str, expected: str, rows: Sequence[int] = ()
) -> Floats:
    """They are those of every object, or of the given rows."""
    cells = [text or "" for text in texts]
    with suppress(ValueError):
        return np.array(list(map(float, cells)), np.float64)

    def locate(at: int) -> str:
        return source.locate(rows[at // per_object] if rows else at // per_object)

    def refuse(at: int) -> InputError:
        found = f"; found {quoted(cells[at])}" if cells[at] else ""
        return malformed(locate(at), f"no {field} {expected}{found}")

    # If even the small numbers have a comma, it is the decimal mark.
    if could_mark_thousands(cells) and not all("," in cell for cell in cells):
        raise ambiguous_comma(cells, locate, field)
    return as_numbers(cells, refuse)


def _difficult_flags(texts: list[str | None], source: Source) -> Array:
    words, codes = factorize(texts)
    plain = [(word or "").strip().lower() for word in words]
    verdicts = [False if word in ("", "unspecified") else as_verdict(word) for word in plain]
    if None in verdicts:
        code = verdicts.index(None)
        where = source.locate(int(np.argmax(codes == code)))
        raise malformed(where, f"<difficult> is {quoted(words[code])}, not 0 or 1")
    return (np.array(verdicts, np.uint8) * np.uint8(DIFFICULT))[codes]
