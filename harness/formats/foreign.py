"""Well-known formats that are not read, so that they can be refused by their names."""

import re
from pathlib import Path

from harness.findings import InputError
from harness.formats import files

_WHOLE, _NUMBER, _GAP = r"-?\d+(?:\.0+)?", r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?", r"[ \t,]+"
_PIXELS = r"(?:[2-9]|[1-9]\d+)(?:\.\d*)?"
_FRACTION_OR_NONE = r"(?:-1(?:\.0*)?|[01](?:\.\d*)?)"
_MOT_BOX = _GAP.join([_NUMBER, _NUMBER, _PIXELS, _PIXELS])
_PICTURE = r"[^\n]+\.(?:jpe?g|png|bmp|tiff?|webp)"

WIDER_TEXT = "WIDER FACE's annotation text"
# Each pattern must match every line at the start of a text file. Such rows could otherwise be read as other rows.
ROWS = {
    "MOT": "|".join(
        _GAP.join(fields)
        for fields in (
            (_WHOLE, _WHOLE, _MOT_BOX, _FRACTION_OR_NONE, _WHOLE, _FRACTION_OR_NONE),
            (_WHOLE, _WHOLE, _MOT_BOX, _NUMBER, _WHOLE, "-1", "-1"),
            (_WHOLE, _WHOLE, _MOT_BOX, "[01]", _NUMBER, _NUMBER, "0"),
            (_WHOLE, "-1", _MOT_BOX, _NUMBER),
        )
    ),
}
# Each pattern is searched for at the start of a file that no reader could take.
MARKS = {
    "a keras-yolo list of pictures with their boxes": rf"(?im)^{_PICTURE} +(?:{_NUMBER},){{4}}\d+(?: |\r?$)",
    WIDER_TEXT: rf"(?i)\A{_PICTURE}\r?\n\d+\r?\n\d+ \d+ \d+ \d+",
    "Kaggle's prediction strings": r"(?i)\A.*(?:prediction|boxes)_?string",
    "VIA (the VGG Image Annotator)": r"(?i)_via_|shape_attributes|spatial_coordinates",
    "BDD100K (Scalabel)": r'"(?:box2d|poly2d)"\s*:|"timestamp"\s*:[^{}]*"category"\s*:',
    "MOT": r"(?i)\A\W*frame\w*\W+\w*id\W+bb_left",
    "LabelMe": r'"(?:shape_type|imagePath|imageData)"\s*:|"shapes"\s*:\s*\[',
    "Label Studio's JSON": r'"(?:rectanglelabels|polygonlabels|completed_by)"\s*:',
    "darknet's result.json": r'"relative_coordinates"\s*:',
    "CreateML": r'"label"\s*:[^{}]*"coordinates"\s*:\s*\{|"coordinates"\s*:\s*\{[^{}]*\}\s*,\s*"label"',
    "Supervisely": r'"classTitle"\s*:',
    "Hugging Face's metadata.jsonl": r'\A\{.*"file_name"\s*:.*"objects"\s*:\s*\{',
}
SAMPLE_LINES = 20


def _refusal(path: Path, name: str) -> InputError:
    fix = (
        "Pass the folder with its .mat files"
        if name == WIDER_TEXT
        else "Convert it to COCO JSON, VOC XML, YOLO text or CSV"
    )
    return InputError.of("foreign-format", f"{path} seems to be {name}, which is not read. {fix}.")


def _format_of_rows(head: str) -> str | None:
    lines = [line.strip() for line in head.splitlines()[:SAMPLE_LINES] if line.strip()]
    if len(head) > files.HEAD_BYTES / 2:  # The last line may have been cut.
        lines = lines[:-1]
    fitting = (name for name, row in ROWS.items() if all(re.fullmatch(row, line) for line in lines))
    return next(fitting, None) if lines and len(re.split(_GAP, lines[-1])) >= 7 else None


def refuse_foreign_rows(path: Path, encoding: str | None) -> None:
    if name := _format_of_rows(files.head_of(path, encoding)):
        raise _refusal(path, name)


def named(failure: InputError, path: Path, encoding: str | None) -> InputError:
    """The failure to read a file, or in its place one that names the file's format."""
    head = files.head_of(path, encoding)
    name = _format_of_rows(head) or next((name for name, mark in MARKS.items() if re.search(mark, head)), None)
    return _refusal(path, name) if name else failure
