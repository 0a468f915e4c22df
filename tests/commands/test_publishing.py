"""What a user reads and passes on: no path of this machine, and no finding twice."""

import shutil

from commands.running import DEMO, TRUTH, cli, write
from input.files import PREDICTIONS, SCENE, write_pictures, write_rows
from reference.scenes import make_scene

import harness


def cut_models(folder):
    truth, results = make_scene(0)
    high = [record for record in results if record["score"] > 0.3]
    return write(folder / "truth.json", truth), [write(folder / f"runs/{name}.json", high) for name in "abc"]


def test_no_file_holds_an_absolute_path(tmp_path):
    folder = tmp_path / "my secret"
    truth, models = cut_models(folder / "set")
    models += [write(folder / "set/runs/broken.json", "[{"), folder / "set/runs/absent.json"]
    cli("eval", truth, *models, "--html", "--details", "--tex", "--out", tmp_path / "out")
    board = harness.leaderboard(truth, models)
    board.write(tmp_path / "out/api")
    texts = [path.read_text() for path in (tmp_path / "out").rglob("*.*")] + [board.to_markdown()]
    assert len(texts) > 10 and "broken.json" in board.to_markdown()
    assert [text for text in texts if "secret" in text or tmp_path.name in text] == []


def test_a_finding_that_models_share_is_printed_once(tmp_path):
    truth, models = cut_models(tmp_path)
    for command in ("eval", "check"):
        printed = cli(command, truth, *models).out
        assert printed.count("[scores-cut]") == 1 and "a, b, c" in printed
    done = cli("eval", truth, *models, "--json")
    assert all(model["findings"][0]["code"] == "scores-cut" for model in done.models.values())


def test_a_wildcard_that_the_shell_left(tmp_path):
    assert set(cli("eval", TRUTH, DEMO / "predictions" / "*", "--json").models) == {"large", "medium", "small"}
    assert "[missing-path]" in cli("eval", TRUTH, tmp_path / "*.json").err
    literal = shutil.copy(DEMO / "predictions/large.json", tmp_path / "run[1].json")
    assert set(cli("eval", TRUTH, literal, "--json").models) == {"run[1]"}


def test_images_that_are_named_by_absolute_paths(tmp_path):
    pictures = write_pictures(write_rows(tmp_path / "secret/set", SCENE, SCENE.truth["annotations"]))
    truth = write(tmp_path / "val.txt", "".join(f"{path}\n" for path in pictures.glob("*.jpg")))
    assert cli("eval", truth, PREDICTIONS["yolo"](tmp_path), "--html", "--details", "--out", tmp_path / "out").code == 0
    texts = [path.read_text() for path in (tmp_path / "out").rglob("*.*")]
    assert sum("set/000001.jpg" in text for text in texts) >= 4 and not any("secret" in text for text in texts)
