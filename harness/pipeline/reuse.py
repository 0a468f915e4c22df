"""Scoring a model only if something that its scores depend on has changed.

The key holds the code, the rules, the options and the ground truth. Under it lies the record of what was read of the
model's files, with their paths relative to the folder that holds the predictions. The scores are reused if the file
system still gives every answer of that record.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np

from harness.core.results import Entry, Scorecard
from harness.core.settings import Reading
from harness.core.signature import stored_rules
from harness.findings import InputError, has_error
from harness.formats import files
from harness.formats.inputs import Inputs, Question, recording
from harness.nightly.cache import Cache, Cached
from harness.pipeline.bench import Bench
from harness.pipeline.model import Scorer
from harness.pipeline.plan import Model
from harness.support.hashing import code_digest, digest_of, file_digest

CODE_SUFFIXES = (".py", *EXTENSION_SUFFIXES)


def code_version() -> str:
    return digest_of(code_digest("harness", *CODE_SUFFIXES), np.__version__)


def reusing(cache: Cache, scorer: Scorer, may_reuse: bool) -> Scorer:
    code = code_version()

    def score(bench: Bench, model: Model) -> list[Entry]:
        if not isinstance(spelt := model.source, Path):
            return scorer(bench, model)
        source = spelt.absolute()  # So what is read never depends on where the job was started.
        try:
            key = _key(code, bench, model, source)
        except OSError, InputError:
            return scorer(bench, model)  # It will say what is wrong.
        cached = cache.get(key) if may_reuse else None
        if cached and _still_holds(cached, source):
            return _entries(cached, model, spelt, reused=True)
        with recording(read := Inputs()):
            cached = _with_inputs(scorer(bench, replace(model, source=source)), read, source)
        # A file that was rewritten while it was scored must not be stored under its old content.
        if not any(has_error(card.findings) for card in cached.cards) and _still_holds(cached, source):
            cache.put(key, cached)
        return _entries(cached, model, spelt, reused=False)

    return score


def _key(code: str, bench: Bench, model: Model, source: Path) -> str:
    truth, outputs = bench.truth(), bench.plan.outputs
    table, pictures = truth.table, truth.reading.images
    return digest_of(
        code,
        (bench.shapes or bench.plan.extras.verify) and code_digest("pycocotools", *CODE_SUFFIXES),
        (bench.dataset.name, model.name, source.name),
        _without_paths(model.reading, file_digest),
        vars(bench.plan.extras),
        [(stored_rules(protocol), truth.signed(protocol), list(wanted)) for protocol, wanted in bench.reported.items()],
        # Alignment also depends on what the signature leaves out.
        (
            vars(table.classes),
            table.images.named,
            table.source.lists_images,
            truth.has_scores,
            table.source.stands_in_for,
            table.quads and (truth.shapes_digest, table.source.angle, table.source.is_angle_settled),
        ),
        _without_paths(truth.reading, bool),
        pictures and model.reading.unknown_images == "background" and os.path.realpath(pictures),
        (outputs.details, outputs.has_charts, outputs.html and list(map(bool, table.images.pictures)), outputs.html),
    )


def _without_paths(reading: Reading, stand_in: Callable[[Path], object]) -> str:
    return repr([stand_in(value) if isinstance(value, Path) else value for value in vars(reading).values()])


def _with_inputs(entries: Sequence[Entry], read: Inputs, source: Path) -> Cached:
    folder = os.path.join(source.parent, "")

    def relative(path: str) -> str:
        return path[len(folder) :] if (path + os.sep).startswith(folder) else path

    questions = [(topic, relative(path), endings) for topic, path, endings in read.answers]
    answers = list(read.answers.values())
    contents = sorted(
        (os.path.basename(path) if os.path.isabs(path) else path, str(answer))
        for (topic, path, _), answer in zip(questions, answers, strict=True)
        if topic == "content"
    )
    # Once a path has led elsewhere, there is no telling where it would lead from another folder.
    is_bound = read.follows_paths or any(os.path.isabs(path) for _, path, _ in questions)
    return Cached(
        cards=[entry.card for entry in entries],
        written=[entry.written for entry in entries],
        source=str(source),
        bound_to=os.path.realpath(source.parent) if is_bound else None,
        questions=questions,
        answers=digest_of(answers),
        files_digest=digest_of(*zip(*contents, strict=True)) if contents else None,
    )


def _still_holds(cached: Cached, source: Path) -> bool:
    if cached.bound_to not in (None, os.path.realpath(source.parent)):
        return False
    folder = os.path.join(source.parent, "")
    questions: list[Question] = [
        (topic, path if os.path.isabs(path) else folder + path, endings) for topic, path, endings in cached.questions
    ]
    today = files.ask_again(questions)
    return today is not None and digest_of([today.answers[question] for question in questions]) == cached.answers


def _entries(cached: Cached, model: Model, spelt: Path, reused: bool) -> list[Entry]:
    """Their findings name the files as this job spells them, whichever job scored them."""
    source = Path(cached.source)
    old, new = os.path.join(source.parent, ""), os.path.join(os.path.dirname(spelt), "")

    def respelt(text: str) -> str:
        parts = text.split(str(source))
        return str(spelt).join(part.replace(old, new) if source.parent.name else part for part in parts)

    def entry(card: Scorecard, written: dict[str, str]) -> Entry:
        findings = tuple(replace(found, message=respelt(found.message)) for found in card.findings)
        card = replace(card, findings=findings, reading={fact: respelt(value) for fact, value in card.reading.items()})
        return Entry(model.name, card, model.info, model.glob, written, cached.files_digest, reused)

    return list(map(entry, cached.cards, cached.written, strict=True))
