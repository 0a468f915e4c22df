"""The terminal, Markdown, CSV and LaTeX outputs: what they show, and that names stay text."""

import csv
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

import harness
from harness.cli import main

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "datasets" / "demo"
DEMO_AP = {"large": "71.8", "medium": "49.2", "small": "43.0"}  # by pycocotools


def demo(out, *options):
    models = sorted((DEMO / "predictions").iterdir(), reverse=True)
    assert main(["eval", str(DEMO / "coco.json"), *map(str, models), "--out", str(out), *options]) == 0


def markdown_rows(text):
    return [
        [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in text.splitlines() if line[:1] == "|"
    ]


def test_markdown_is_ranked_with_the_best_in_bold_and_its_terms_beneath(tmp_path):
    demo(tmp_path)
    text = (tmp_path / "leaderboard.md").read_text()
    rows = [row[:3] for row in markdown_rows(text)[2:]]
    assert rows == [["1", "large", "**71.8**"], ["2", "medium", "49.2"], ["3", "small", "43.0"]]
    assert "Dataset demo: 40 images, 236 objects. Protocol coco" in text.rpartition(" |\n")[2]


def test_the_terminal_shows_points_and_for_one_model_its_classes(tmp_path, capsys):
    demo(tmp_path)
    shown = capsys.readouterr().out
    assert all(re.search(rf"{name} +{points} ", shown) for name, points in DEMO_AP.items())
    assert "balloon" not in shown
    main(["eval", str(DEMO / "coco.json"), str(DEMO / "predictions" / "large.json")])
    assert re.search(r"^balloon +61 ", capsys.readouterr().out, re.MULTILINE)


def test_the_committed_demo_leaderboard_is_current(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert main(["run", "configs/demo.toml", "--out", str(tmp_path)]) == 0
    assert (tmp_path / "leaderboard.md").read_text() == (ROOT / "reports" / "demo" / "leaderboard.md").read_text()


def test_latex_has_a_booktabs_row_for_each_model(tmp_path):
    demo(tmp_path, "--tex")
    body = (tmp_path / "leaderboard.tex").read_text().partition("\\midrule\n")[2].partition("\\bottomrule")[0]
    assert [row.split(" & ")[1:3] for row in body.splitlines()] == [
        ["large", r"\textbf{71.8}"],
        ["medium", "49.2"],
        ["small", "43.0"],
    ]


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_figures(tmp_path, kind):
    arguments = [DEMO / "coco.json", DEMO / "predictions" / "large.json", "--out", tmp_path, "--figures", kind]
    assert main(["eval", *map(str, arguments)]) == 0
    names = ["ap-by-iou", "calibration", "classes", "confusion--large", "error-types", "f1", "precision-recall"]
    assert sorted(path.name for path in (tmp_path / "figures").iterdir()) == [
        f"demo--coco--{name}.{kind}" for name in names
    ]
    path = tmp_path / "figures" / f"demo--coco--f1.{kind}"
    if kind == "png":
        with Image.open(path) as picture:
            assert picture.width > 900
    else:
        assert path.read_bytes().startswith({"svg": b"<?xml", "pdf": b"%PDF"}[kind])


def test_no_csv_cell_is_a_formula(hostile):
    files = list(hostile[1].rglob("*.csv"))
    cells = {cell for path in files for row in csv.reader(path.read_text().splitlines()) for cell in row}
    assert len(files) >= 10
    assert '\'=HYPERLINK("http://x") | *b* $x$' in cells
    assert [cell for cell in cells if re.match(r"[=+@\t\r]|-(?![\d.e-]+$)", cell) or "\x1b" in cell] == []


def test_markdown_keeps_its_columns_and_has_no_markup(hostile):
    for name in ("leaderboard.md", "summary.md"):
        text = (hostile[1] / name).read_text()
        assert "<" not in text
        assert len({len(row) for row in markdown_rows(text)}) == 1
        assert r"&lt;img src=x onerror=alert(1)&gt;\|\@b" in text


def test_latex_and_xml_are_escaped(hostile):
    assert r"\_half" in (tex := (hostile[1] / "leaderboard.tex").read_text())
    assert "<" not in tex
    for path in [hostile[1] / "junit.xml", *(hostile[1] / "figures").iterdir()]:
        assert not [element for element in ElementTree.parse(path).iter() if element.tag.endswith("img")]


def test_json_holds_names_as_they_are(hostile):
    (board,) = json.loads((hostile[1] / "results.json").read_bytes())["boards"]
    assert list(board["models"][0]["per_class"]) == [category["name"] for category in hostile[0].truth["categories"]]


def test_nothing_is_written_outside_the_output_folder(hostile):
    assert {path.name for path in hostile[1].parent.iterdir()} == {
        "images",
        "out",
        "names.toml",
        "truth.json",
        "all.json",
        "half.json",
    }
    assert {path.name for path in hostile[1].iterdir() if path.is_dir()} == {".cache", "details", "figures"}


def test_no_control_code_reaches_the_terminal(hostile, capsys):
    folder = hostile[1].parent
    for command in ("eval", "check"):
        main([command, str(folder / "truth.json"), f"\x1b]0;x\x07={folder / 'all.json'}"])
        shown = capsys.readouterr()
        assert r"\x1b[31mred" in shown.out
        assert not re.search("[\x00-\x09\x0b-\x1f]", shown.out + shown.err)


def test_results_are_tables_in_a_notebook(hostile):
    scene = hostile[0]
    for shown in (harness.evaluate(*scene), harness.leaderboard(scene.truth, {"<img src=x>": scene.results})):
        page = ElementTree.fromstring(shown._repr_html_())
        assert [cell.text for cell in page.findall("table/thead/tr/th")][:3] == ["Rank", "Model", "AP"]
        assert page.find(".//img") is None
