"""JSON read in blocks against Python's json, and numbers in text against float()."""

import json
import math
import random

import numpy as np
import pytest
from input.files import put

import harness
from harness.formats.coco import blocks

EXTRAS = {
    "plain": lambda rng: {},
    "nested": lambda rng: {"parts": [{"image_id": 1, "score": [{}, {}]}] * rng.randint(0, 4)},
    "strings": lambda rng: {"note": rng.choice(['},{"image_id"', "]}", "[[{", "},{", "é\\", "}, {" * 9])},
    "not finite": lambda rng: {"loss": math.nan} if rng.random() < 0.001 else {},
    "some shapes": lambda rng: rng.choice(
        [
            {},
            {},
            {"segmentation": [[1, 2, 3, 4, 5, rng.random()]]},
            {"keypoints": [rng.random(), 2, 1]},
            {"segmentation": {"size": [4, 4], "counts": rng.choice(["},{", "0`0", [3, 13]])}},
        ]
    ),
}


def make_records(seed, count, extra, text_ids=False, shuffled=False):
    rng, records = random.Random(seed), []
    for k in range(count):
        image = f"i{k // 7}" if text_ids else k // 7 * 1001
        record = {
            "image_id": image,
            "category_id": rng.randint(1, 9),
            "bbox": [rng.random(), k, 1e-7, 5],
            "score": k / 7,
        }
        items = list((record | EXTRAS[extra](rng)).items())
        records.append(dict(rng.sample(items, len(items)) if shuffled else items))
    return records


def assert_read(table, records):
    assert [table.images.ids[row] for row in table.image] == [r["image_id"] for r in records]
    assert [table.classes.ids[row] for row in table.label] == [r["category_id"] for r in records]
    assert table.box.tolist() == [r["bbox"] for r in records]
    assert table.score.tolist() == [r["score"] for r in records]
    for row, record in enumerate(records if table.masks else ()):
        mask = record.get("segmentation", [])
        counts = mask["counts"] if isinstance(mask, dict) else None
        assert table.keypoints[row].tolist() == record.get("keypoints", [])
        assert table.masks.text[row].tobytes().decode() == (counts if isinstance(counts, str) else "")
        if isinstance(mask, list):
            assert [polygon.tolist() for polygon in table.masks.polygons(row)] == mask
        elif isinstance(counts, list):
            assert table.masks.numbers[row].tolist() == counts


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a small file has many boundaries."""
    for name, size in (("BLOCK_BYTES", 700), ("SPAN_BYTES", 5000), ("WINDOW_BYTES", 400)):
        monkeypatch.setattr(blocks, name, size)


@pytest.mark.parametrize(
    ("extra", "indent"), [("nested", 2), ("strings", None), ("not finite", 0), ("some shapes", None)]
)
def test_large_files(tmp_path, extra, indent):
    records = make_records(0, 1000, extra, text_ids=extra == "strings") * (15 if indent else 45)
    path = put(tmp_path / "a.json", json.dumps(records, indent=indent))
    assert path.stat().st_size > 5e6
    assert_read(harness.load(path), records)


@pytest.mark.parametrize("extra", EXTRAS)
@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"separators": (",", ":"), "ensure_ascii": False}])
def test_many_boundaries(tmp_path, small_blocks, extra, style):
    for seed in range(4):
        records = make_records(seed, 400, extra, text_ids=seed % 2, shuffled=seed > 1)
        images = [{"id": key, "tags": [{"id": 1}, {"id": 2}]} for key in {r["image_id"]: 0 for r in records}]
        whole = {"info": {"a": [{"b": "},{"}] * 99}, "annotations": records, "licenses": [{}] * 300, "images": images}
        for document in (records, whole):
            assert_read(harness.load(put(tmp_path / "a.json", json.dumps(document, **style))), records)


@pytest.mark.parametrize("extra", ["nested", "strings"])
def test_truncation_anywhere(tmp_path, small_blocks, extra):
    records = make_records(0, 120, extra)
    for text in (json.dumps(records), json.dumps({"annotations": records})):
        after_records = [end + 1 for end in range(0, len(text) - 1) if text[end] == "}"][::9]
        for end in (*range(1, len(text), 151), *after_records, len(text) - 1, len(text) - 2):
            with pytest.raises(harness.InputError, match=r"line 1 column .*ends early"):
                harness.load(put(tmp_path / "a.json", text[:end]))


def test_a_late_fault_is_located(tmp_path, small_blocks):
    records = make_records(0, 400, "plain")
    lines = [json.dumps(record) for record in records]
    lines[350] = lines[350].replace(":", "", 1)
    with pytest.raises(harness.InputError, match="line 351 "):
        harness.load(put(tmp_path / "a.json", "[" + ",\n".join(lines) + "]"))
    del records[350]["bbox"]
    with pytest.raises(harness.InputError, match="record 351 has no bbox"):
        harness.load(put(tmp_path / "a.json", records))


def test_numbers_in_text(tmp_path):
    rng = random.Random(0)
    spellings = [
        "0",
        "-0",
        "+1",
        ".5",
        "5.",
        "1E3",
        "1e+03",
        "4.9e-324",
        "1e-400",
        "1e400",
        "9007199254740993",
        "0" * 30 + "1",
    ]
    spellings += [
        "18446744073709551616",
        "0." + "0" * 30 + "1",
        "1.7976931348623157e308",
        "NaN",
        "-inf",
        "2.2250738585072011e-308",
    ]
    for _ in range(20_000):
        value = rng.uniform(-1, 1) * 10 ** rng.randint(-25, 25)
        spellings.append(rng.choice([repr(value), f"{value:.{rng.randint(0, 25)}{rng.choice('efg')}}"]))
    path = put(tmp_path / "a.txt", "".join(f"0 1 1 1 1 {text}\n" for text in spellings))
    read, wanted = harness.load(path, row="score-last", box="xywh").score, np.array([float(text) for text in spellings])
    finite = np.isfinite(wanted)
    assert read[finite].tolist() == wanted[finite].tolist()
    assert not np.isfinite(read[~finite]).any()
