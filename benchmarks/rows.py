"""What is compared with what, and the target for each comparison."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import nights
from .contenders import FAST_PEERS, SLOW_PEERS, Contender, command, driver, harness_eval, help_screen, hotcoco_compare
from .store import Store

Lineup = Callable[[Store], list[Contender]]  # the harness first, then its rivals

JSON_PEERS = (*FAST_PEERS, *SLOW_PEERS)
BOUNDARY_PEERS = ("vernier", "faster-coco-eval")  # ultrafast-pycocotools takes minutes, and differs from the reference.
RESAMPLES, PEER_RESAMPLES = 1000, 50


@dataclass(frozen=True)
class Row:
    title: str
    lineup: Lineup
    speed: float | None = None  # at least this many times as fast as the fastest rival
    memory: float | None = None  # at most this share of the leanest rival's peak
    slow_peers: bool = False  # whether they finish soon enough to run unasked
    tolerance: float | None = 1e-9  # None where the rivals score other data, or by other rules
    note: str = ""


def results(folder: Path, models: Sequence[int], suffix: str = ".json") -> list[Path]:
    return [folder / f"model{model}{suffix}" for model in models]


def json_peers(folder: Path, models: Sequence[int], protocol: str = "coco", cap: int = 100) -> list[Contender]:
    peers = [peer for peer in JSON_PEERS if (peer, protocol) != ("pycocotools", "lvis")]
    files = [folder / "truth.json", *results(folder, models)]
    return [driver(peer, "json_files", peer, protocol, cap, *files) for peer in peers]


def json_files(shape: str, models: Sequence[int] = (0,), protocol: str = "coco", cap: int = 100) -> Lineup:
    def lineup(store: Store) -> list[Contender]:
        folder = store.folder(shape, max(models) + 1)
        options = ["--protocol", protocol, *(["--max-dets", cap] if cap != 100 else [])]
        ours = harness_eval(folder / "truth.json", results(folder, models), *options)
        return [ours, *json_peers(folder, models, protocol, cap)]

    return lineup


def other_shape(workload: str, shape: str, peers: Sequence[str]) -> Lineup:
    def lineup(store: Store) -> list[Contender]:
        folder = store.folder(workload)
        files = folder / "truth.json", *results(folder, [0])
        rivals = [driver(peer, "json_files", peer, shape, 100, *files) for peer in peers]
        return [harness_eval(files[0], files[1:], "--shape", shape), *rivals]

    return lineup


def own_files(workload: str, protocol: str | None = None) -> Lineup:
    """A benchmark's protocol on its own files, beside COCO's on the same rows as COCO JSON."""

    def lineup(store: Store) -> list[Contender]:
        folder = store.folder(workload)
        own = harness_eval(folder / "own/truth", [folder / "own/model0"], "--protocol", protocol or workload)
        if protocol is None and workload == "dota":
            return [own, *other_shape(workload, "rotated", ["hotcoco"])(store)[1:]]
        return [
            own,
            harness_eval(folder / "truth.json", results(folder, [0]), "--shape", "box", name="harness on COCO JSON"),
        ]

    return lineup


def folders(layout: str, protocol: str = "coco", globox: bool = False) -> Lineup:
    def lineup(store: Store) -> list[Contender]:
        models = range(4)
        folder = store.folder("voc", len(models)) / layout
        truth = folder / ("Annotations" if layout == "voc" else "data.yaml")
        predictions = results(folder, models, suffix="")
        ours = harness_eval(truth, predictions, "--protocol", protocol)
        if globox:
            return [ours, driver("globox", "globox_folders", layout, folder, *predictions)]
        return [ours, *json_peers(folder, models)]

    return lineup


def calls(module: str, peers: Sequence[str], *arguments: str) -> Lineup:
    return lambda store: [driver(tool, module, tool, store.folder("coco"), *arguments) for tool in ("harness", *peers)]


def bootstrap(store: Store) -> list[Contender]:
    folder = store.folder("coco", 2)
    truth, models = folder / "truth.json", results(folder, (0, 1))
    return [
        harness_eval(truth, models, "--bootstrap", RESAMPLES),
        hotcoco_compare(truth, models, RESAMPLES, PEER_RESAMPLES),
    ]


def against_plain_coco(shape: str) -> Lineup:
    def lineup(store: Store) -> list[Contender]:
        pair = {"harness": store.folder(shape), "harness on plain coco": store.folder("coco")}
        return [harness_eval(folder / "truth.json", results(folder, [0]), name=name) for name, folder in pair.items()]

    return lineup


def help_screens(_: Store) -> list[Contender]:
    return [help_screen("harness", "harness", without_numpy=True), help_screen("hotcoco", "coco")]


def unchanged_night(store: Store) -> list[Contender]:
    folder = store.folder("coco", 8)
    return [nights.night(folder, results(folder, range(8))), *json_peers(folder, range(8))]


def changed_night(store: Store) -> list[Contender]:
    folder = store.folder("coco", 8)
    one = harness_eval(folder / "truth.json", results(folder, [0]), name="harness on one model")
    return [nights.night(folder, results(folder, range(8)), changed=1), one]


def beside_eval(night: Callable[[Path, list[Path]], Contender]) -> Lineup:
    def lineup(store: Store) -> list[Contender]:
        folder = store.folder("coco", 8)
        models = results(folder, range(8))
        return [night(folder, models), harness_eval(folder / "truth.json", models, name="harness eval")]

    return lineup


def suites(store: Store) -> list[Contender]:
    folder = store.folder("small", 10)
    return [nights.suite(folder, results(folder, range(10)), datasets=100)]


def many_models(store: Store) -> list[Contender]:
    folder = store.folder("coco", 8)
    models = results(folder, range(8))
    return [nights.suite(folder, models * 8), nights.suite(folder, models, name="harness on 8 models")]


def long_history(*words: str) -> Lineup:
    def lineup(store: Store) -> list[Contender]:
        folder = store.folder("small", 10)
        return [nights.after_many_nights(folder, results(folder, range(10)), *words)]

    return lineup


def check_cost(store: Store) -> list[Contender]:
    folder = store.folder("coco", 8)
    files = [folder / "truth.json", *results(folder, range(8))]
    return [driver("harness", "checks", "checks", *files), driver("harness in all", "checks", "all", *files)]


def other_command(words: str) -> Lineup:
    """TRUTH and MODEL stand for the workload's files, and OUT for a fresh path."""

    def lineup(store: Store) -> list[Contender]:
        folder = store.folder("coco")
        files = {"TRUTH": folder / "truth.json", "MODEL": folder / "model0.json"}
        return [command(*(files.get(word, word) for word in words.split()))]

    return lineup


OTHER_COMMANDS = {
    "check": "check TRUTH MODEL",
    "explain": "explain TRUTH MODEL",
    "details": "eval TRUTH MODEL --details --out OUT",
    "html": "eval TRUTH MODEL --html --out OUT",
    **{f"to-{to}": f"convert MODEL OUT --to {to} --truth TRUTH" for to in ("coco", "csv", "voc", "yolo")},
}
CONVERTED = "The peers read the same data, already converted to COCO JSON."
OTHER_RULES = f"{CONVERTED} They have only COCO's rules, so the numbers are not compared."
GLOBOX = "globox computes only AP, AP50 and AP75. It has no comp4 reader, so a plain loop reads those files for it."
CALLS = "Only the calls are timed; memory is the whole process's."
ANALYSIS = f"{CALLS} Each tool follows its own conventions, so only AP and AR are compared."

ROWS = {
    "coco-8": Row("coco, 8 models", json_files("coco", range(8)), speed=3, memory=0.5),
    "coco-long": Row("coco, 1 model, long floats", json_files("coco"), speed=2, memory=0.5, slow_peers=True),
    "coco-rounded": Row("coco, 1 model, rounded floats", json_files("coco", [1]), speed=2, memory=0.5),
    "dense": Row("dense", json_files("dense"), speed=2, memory=0.5),
    "dense-300": Row("dense, `--max-dets 300`", json_files("dense", cap=300), speed=2, memory=0.5),
    "o365": Row("o365", json_files("o365"), speed=2, memory=0.5),
    "voc-xml": Row("voc, 4 models, XML + comp4", folders("voc"), speed=1, note=CONVERTED),
    "voc-yolo": Row("voc, 4 models, YOLO folders", folders("yolo"), speed=1, note=CONVERTED),
    "voc07": Row(
        "voc, 4 models, XML + comp4, `voc07`",
        folders("voc", protocol="voc07"),
        tolerance=None,
        note=OTHER_RULES,
    ),
    "globox-xml": Row("voc, XML + comp4, against globox", folders("voc", globox=True), speed=10, note=GLOBOX),
    "globox-yolo": Row("voc, YOLO folders, against globox", folders("yolo", globox=True), speed=10, note=GLOBOX),
    "arrays": Row("Python API, arrays in memory", calls("arrays", JSON_PEERS), speed=2, note=CALLS),
    "accumulator": Row(
        "Accumulator, batches of 16", calls("batches", (*JSON_PEERS, "hotcoco streaming")), speed=2, note=CALLS
    ),
    "lvis": Row("LVIS-sized", json_files("lvis", protocol="lvis"), speed=2),
    "keypoints": Row("Keypoints", json_files("keypoints", protocol="coco-keypoints"), speed=2, slow_peers=True),
    "masks": Row("Masks", json_files("masks", protocol="coco-masks"), speed=1),
    "boundary": Row("Boundary AP", other_shape("masks", "boundary", BOUNDARY_PEERS), speed=3),
    "rotated": Row("dota, rotated boxes in COCO JSON", other_shape("dota", "rotated", ["hotcoco"]), speed=3),
    "dota": Row("dota, own files and protocol", own_files("dota"), speed=3, tolerance=None, note=OTHER_RULES),
    "mmrotate": Row("`mmrotate`, own files", own_files("dota", "mmrotate"), speed=1 / 1.5, tolerance=None),
    **{
        name: Row(f"`{name}`, own files", own_files(name), speed=1 / 1.5, tolerance=None)
        for name in ("citypersons", "crowdhuman", "widerface", "kitti", "visdrone")
    },
    "small": Row("200 images", json_files("small"), speed=1 / 1.25, slow_peers=True),
    "help": Row("`--help`", help_screens, speed=1 / 1.25, note="Fails if `harness --help` imports NumPy."),
    "bootstrap": Row(
        f"{RESAMPLES:,} resamples, 2 models",
        bootstrap,
        speed=20,
        note=f"hotcoco runs {PEER_RESAMPLES} resamples, and their cost is scaled up. Only AP and AR are compared.",
    ),
    "errors": Row("Error types", calls("analysis", ["hotcoco"], "errors"), speed=2, note=ANALYSIS),
    "confusion": Row("Confusion matrix", calls("analysis", ["hotcoco"], "confusion"), speed=2, note=ANALYSIS),
    "coco-10x": Row("coco, ten times the size", against_plain_coco("coco-10x"), speed=0.1, memory=10, tolerance=None),
    "coco-reordered": Row("coco, indented, reordered, extra fields", against_plain_coco("coco-reordered")),
    "checks": Row(
        "Joins and checks, against the whole 8-model run",
        check_cost,
        speed=10,
        note="Processor time on one thread. Joining images and classes is counted with the checks.",
    ),
    "night": Row("coco, 8 models, unchanged night", unchanged_night, speed=10),
    "night-changed": Row("coco, 8 models, one changed", changed_night, tolerance=None),
    "night-first": Row("coco, 8 models, first night", beside_eval(nights.first_night), tolerance=None),
    "night-relabelled": Row(
        "coco, 8 models, all and a label changed", beside_eval(nights.relabelled_night), tolerance=None
    ),
    "suite": Row("100 datasets by 10 models", suites, note="Each has 200 images. Nothing is reused."),
    "many-models": Row("coco, 64 models", many_models, tolerance=None),
    "night-1000": Row("10 models, night 1,001", long_history("run")),
    "history-1000": Row("`history` of 1,000 nights", long_history("history")),
    "history-json": Row("`history --json` of 1,000 nights", long_history("history", "--json")),
    **{name: Row(f"`{words}`", other_command(words)) for name, words in OTHER_COMMANDS.items()},
}
