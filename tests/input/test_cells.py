"""Every format takes a typed number, and a typed yes or no, in the same way."""

import pytest
from input.files import put

import harness


def voc(root, corners, difficult="0"):
    box = "".join(f"<{tag}>{cell}</{tag}>" for tag, cell in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True))
    body = f"<name>cat</name><difficult>{difficult}</difficult><bndbox>{box}</bndbox>"
    return put(root / "a.xml", f"<annotation><object>{body}</object></annotation>")


def csv(root, corners, difficult="0"):
    return put(
        root / "a.csv", "\t".join(["image\tclass\txmin\tymin\txmax\tymax\tdifficult\na\tcat", *corners, difficult])
    )


def cvat(root, corners, difficult):
    box = '<box label="cat" xtl="{}" ytl="{}" xbr="{}" ybr="{}">'.format(*corners)
    attribute = f'<attribute name="difficult">{difficult}</attribute>'
    return put(root / "a.xml", f'<annotations><image name="a">{box}{attribute}</box></image></annotations>')


@pytest.mark.parametrize("write", [voc, csv])
def test_a_comma_that_could_mark_thousands_stops(tmp_path, write):
    with pytest.raises(harness.InputError, match=r"'1,234' .* thousands or decimals"):
        harness.load(write(tmp_path, ["900", "10", "1,234", "20"]))


@pytest.mark.parametrize(
    ("write", "corners", "box"),
    [
        (voc, ["1,5", "2", "11,75", "4"], [1.5, 2, 10.25, 2]),
        (csv, ["1,5", "2", "11,75", "4"], [1.5, 2, 10.25, 2]),
        (voc, ["1,500", "2,000", "11,750", "4,000"], [1.5, 2, 10.25, 2]),
    ],
)
def test_decimal_commas(tmp_path, write, corners, box):
    assert harness.load(write(tmp_path, corners), voc_pixels="continuous").box.tolist() == [box]


@pytest.mark.parametrize("write", [voc, csv, cvat])
@pytest.mark.parametrize("word", ["1", "1.0", "True", "yes", "0", "0.0", "FALSE", "No"])
def test_yes_and_no(tmp_path, write, word):
    table = harness.load(write(tmp_path, ["1", "1", "9", "9"], word))
    assert table.difficult.tolist() == [word in ("1", "1.0", "True", "yes")]
