"""Scoring a model only if something that its scores depend on has changed."""

from dataclasses import replace
from pathlib import Path

from harness.core.options import Reading
from harness.core.results import Score
from harness.core.signature import digest_of, file_digest
from harness.findings import InputError, has_error
from harness.formats.files import read_many, scan
from harness.nightly.cache import Cache
from harness.pipeline.bench import Prepared
from harness.pipeline.model import Task
from harness.pipeline.plan import Dataset
from harness.pipeline.running import Scorer
from harness.support.threads import parallel_map, spans
from harness.version import VERSION

READ_SUFFIXES = ("txt", "xml", "json", "csv", "tsv", "yaml", "yml", "data", "names", "labels")
CLASS_LIST_SUFFIXES = (".yaml", ".yml", ".data", ".names", ".labels", "classes.txt")
MANY_FILES = 64


def predictions_digest(path: Path, reading: Reading) -> str:
    """Of the content of every file that reading these predictions may open. Sizes and times are never trusted."""
    if path.is_dir():
        folder = scan(path)
        names = folder.files(*READ_SUFFIXES)
        paths = folder.paths(names)
    elif path.is_file():
        beside = path.parent.iterdir() if path.suffix.lower() == ".txt" else ()
        paths = [str(path), *sorted(str(other) for other in beside if other.name.lower().endswith(CLASS_LIST_SUFFIXES))]
        names = [Path(other).name for other in paths]
    else:
        raise FileNotFoundError(path)
    paths += [str(option) for option in (reading.classes, reading.class_map) if isinstance(option, Path)]
    if len(paths) < MANY_FILES:
        return digest_of(names, parallel_map(file_digest, paths))
    return digest_of(names, parallel_map(lambda span: digest_of(*read_many(paths[span])), spans(len(paths), 512)))


def _key(prepared: Prepared, task: Task, digest: str) -> str:
    """Findings name paths, so those count too."""
    truth, outputs = prepared.truth(), task.outputs
    classes = truth.table.classes
    return digest_of(
        *(VERSION, digest, str(task.model.source), repr(task.model.reading), repr(task.analysis)),
        [(repr(protocol), truth.describe(protocol.overlap != "box")) for protocol in prepared.protocols],
        (
            repr(truth.reading),
            truth.has_scores,
            truth.table.source.path,
            truth.table.source.lists_images,
            (classes.named, classes.declared, classes.parent_id, list(classes.positions or ())),
        ),
        (
            outputs.details and (task.dataset, task.model.name),
            bool(outputs.figures),
            outputs.html and prepared.pictures(),
        ),
    )


def reusing(cache: Cache, scorer: Scorer, may_reuse: bool) -> Scorer:
    def score(dataset: Dataset, prepared: Prepared, task: Task) -> tuple[list[Score], bool]:
        model = task.model
        try:
            digest = predictions_digest(model.source, model.reading)
            key = _key(prepared, task, digest)
        except (OSError, InputError):
            return scorer(dataset, prepared, task)  # which will say what is wrong
        reads_pictures = dataset.reading.images and model.reading.unknown_images == "background"  # not in the key
        if may_reuse and not reads_pictures and (cached := cache.get(key)):
            return cached, True
        scores = [replace(score, digest=digest) for score in scorer(dataset, prepared, task)[0]]
        if not any(has_error(score.findings) for score in scores) and _is_still(digest, task):
            cache.put(key, scores)
        return scores, False

    return score


def _is_still(digest: str, task: Task) -> bool:
    """A file that was rewritten while it was scored must not be stored under its old digest."""
    try:
        return predictions_digest(task.model.source, task.model.reading) == digest
    except (OSError, InputError):
        return False
