import json

import pytest
from PIL import Image
from reference.scenes import make_scene

from harness.cli import main

HOSTILE_CLASSES = ["</script><img src=x>", '=HYPERLINK("http://x") | *b* $x$', "\x1b[31mred_&%#"]
HOSTILE_MODEL = "<img src=x onerror=alert(1)>|@b"


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A scored set in which every name tries to be more than text. Gives the scene, the folder and the arguments."""
    folder = tmp_path_factory.mktemp("hostile")
    scene = make_scene(3, images=20)
    (folder / "images").mkdir()
    for category, name in zip(scene.truth["categories"], HOSTILE_CLASSES, strict=True):
        category["name"] = name
    for image in scene.truth["images"]:
        image["file_name"] = f'+"><img src=x>{image["id"]}.jpg'
        Image.new("RGB", (image["width"], image["height"]), "grey").save(folder / "images" / image["file_name"])
    for name, content in {"truth": scene.truth, "all": scene.results, "half": scene.results[::2]}.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    config = folder / "names.toml"
    config.write_text(
        f"""output = "out"
        [datasets.'../<b>set</b>']
        truth = "truth.json"
        [models.'{HOSTILE_MODEL}']
        predictions = "all.json"
        info = {{ '<i>ms</i>' = 9, note = "-1+1" }}
        [models._half]
        predictions = "half.json"
        info = {{ '<i>ms</i>' = 10 }}
        [models.broken]
        predictions = "<img src=x>.json"
        """
    )
    arguments = ["run", str(config), "--html", "--tex", "--details", "--bootstrap", "20"]
    assert [main(arguments), main([*arguments, "--figures", "svg"])] == [2, 2]
    return scene, folder / "out", arguments
