"""report.html in headless Chromium."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import harness

webdriver = pytest.importorskip("selenium.webdriver")
QUIET = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for name in [
        "headless",
        "window-size=1300,900",
        "disable-dev-shm-usage",
        *QUIET.split(),
        *["no-sandbox"] * as_root,
    ]:
        options.add_argument(f"--{name}")
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('profile')}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def page(browser, hostile):
    """Whatever a test does on the page, the console stays empty and nothing is fetched."""
    address = (hostile[1] / "report.html").as_uri()
    browser.get("about:blank")
    browser.get_log("browser"), browser.get_log("performance")
    browser.get(address)
    yield browser
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    ours = {request["request"]["url"] for request in sent if request["documentURL"] == address}
    assert {url for url in ours if not url.startswith("data:")} == {address}


def find(page, selector):
    return page.find_elements("css selector", selector)


def texts(page, selector):
    return [element.get_attribute("textContent") for element in find(page, selector)]


def test_names_stay_text(page):
    assert find(page, "img, h1 b, th i") == []
    assert any(text.startswith("</script><img src=x> (") for text in texts(page, ".class-picker option"))
    assert "</script><img src=x>" in texts(page, ".heat td")
    assert texts(page, "h1") == ["../<b>set</b>"]
    assert texts(page, ".gallery figcaption")[0].startswith('+"><img src=x>')


def test_every_part_is_there(page):
    charts = [chart.get_attribute("data-chart") for chart in find(page, "[data-chart]")]
    assert charts == [
        "precision-recall",
        "f1",
        "ap-by-iou",
        "error-types",
        "calibration",
        "ap-by-info:<i>ms</i>",
        "trend",
    ]
    assert "95% interval" in texts(page, ".leaderboard th")
    assert all(
        find(page, part) for part in (".heat", ".confusion", ".gallery rect.FP", ".gallery rect.FN", ".findings .error")
    )


def test_sorting_is_by_value_with_undefined_last(page):
    def order_after_clicking(heading):
        next(button for button in find(page, ".leaderboard th button") if button.text == heading).click()
        return [name[:5] for name in texts(page, ".leaderboard td:nth-child(2)")]

    assert order_after_clicking("<i>ms</i>") == ["_half", "<img ", "broke"]  # 10 before 9, though not as text
    assert order_after_clicking("<i>ms</i>") == ["<img ", "_half", "broke"]
    assert order_after_clicking("Rank") == ["<img ", "_half", "broke"]
    assert order_after_clicking("Rank") == ["_half", "<img ", "broke"]


def test_the_class_picker_draws_the_curve_that_pycocotools_has(page, hostile):
    scene, truth = hostile[0], COCO()
    truth.dataset = {"info": {}, **scene.truth}
    truth.createIndex()
    run = COCOeval(truth, truth.loadRes([dict(result) for result in scene.results]), "bbox")
    run.evaluate()
    run.accumulate()
    expected = run.eval["precision"][0, :, :, 0, -1]
    for start, curve in (("</script>", expected[:, 0]), ("=HYPER", expected[:, 1]), ("All", expected.mean(axis=1))):
        next(option for option in find(page, ".class-picker option") if option.text.startswith(start)).click()
        chart = '[data-chart="precision-recall"]'
        area = page.execute_script("return arguments[0].getBBox()", find(page, f'{chart} [id="plot-area"]')[0])
        path = find(page, f'{chart} [id="model-0"] path')[0].get_attribute("d")
        heights = np.array(re.findall(r"[\d.]+", path), float)[1::2]
        assert 1 - (heights - area["y"]) / area["height"] == pytest.approx(curve, abs=1 / 255)


def test_the_model_picker(page):
    find(page, ".model-picker option")[1].click()
    assert [model.is_displayed() for model in find(page, ".model")] == [False, True]


def test_a_thousand_classes_stay_under_ten_megabytes(tmp_path):
    random = np.random.default_rng(0)
    rows = {"images": random.integers(0, 300, 3000), "classes": [f"species {row % 1000}" for row in range(3000)]}
    boxes = random.uniform(20, 300, (3000, 4))
    models = {
        f"model {index}": harness.from_arrays(
            **rows, boxes=boxes + random.normal(0, 5, boxes.shape), scores=random.random(3000)
        )
        for index in range(12)
    }
    harness.leaderboard(harness.from_arrays(**rows, boxes=boxes), models).write(tmp_path, html=True)
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert (tmp_path / "report.html").read_text().count(">species 999") >= 2  # in the picker and the heat map
