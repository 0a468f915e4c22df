"""What about a model's predictions makes its score mean less than it seems to."""

from collections.abc import Iterator

import numpy as np

from harness.alignment.copies import unpredicted_copy
from harness.alignment.numberings import UNKNOWN, Numbering
from harness.alignment.spellings import misspelling
from harness.alignment.truth import Scope, Truth
from harness.alignment.votes import Votes
from harness.core.arrays import Bools, evenly
from harness.core.boxes import is_normalized
from harness.core.names import bare_spelling
from harness.core.settings import Reading
from harness.core.table import Table
from harness.findings import Finding, counted, error, listed, note, warning
from harness.geometry.survey import Survey

HIGH_CUT = 0.1  # Evaluation scripts save down to 0.05 or less, and demos cut at 0.25 or more.
ENOUGH_SCORES = 10  # With fewer, the lowest score and the ties say nothing.
MANY_TIES = 0.05  # Pairs of scores tie this often only where there are about twenty distinct values or fewer.
MANY_MISSING = 0.1  # Leaving out this share of the images with objects costs several points.


def check_rows(table: Table, found: Survey, reading: Reading) -> Iterator[Finding]:
    if not len(table):
        yield warning("no-detections", f"{table.source.path} has no detections, so it has the worst score.")
    if len(rows := found.empty):
        message = f"{table.locate(rows)}: {counted(len(rows), 'box')} with no width or height, or inverted."
        yield warning("inverted-boxes", f"{message} They match nothing and count as false positives.", len(rows))
    if len(rows := found.repeats):
        message = f"{table.locate(rows)}: {counted(len(rows), 'exact duplicate')} of another detection"
        if reading.drop_duplicates:
            yield note("duplicate-detections", f"{message}, left out.", len(rows))
        else:
            cause = "as when a sampler repeats images or a second run is appended"
            message += f", {cause}. Scored as given, which lowers AP; --drop-duplicates removes them."
            yield warning("duplicate-detections", message, len(rows))


def check_scores(table: Table) -> Iterator[Finding]:
    path, score = table.source.path, table.score
    if score is None:
        message = (
            f"{path} has no scores, so AP is undefined and the model has no rank; precision, recall and F1 count every "
            "box. Save the scores (Ultralytics: save_conf=True), or pass --score 1 to score them all alike."
        )
        tracked = " If the rows end in track ids, pass --row tracked." if table.source.row == "polygon" else ""
        yield warning("no-scores", message + tracked)
        return
    if len(score) < ENOUGH_SCORES:
        return
    lowest, highest = score.min(), score.max()
    sample = score[evenly(len(score), 2000)]
    counts = np.unique(sample, return_counts=True)[1]
    if (counts * (counts - 1)).sum() > MANY_TIES * len(sample) * (len(sample) - 1):
        message = (
            f"{path}: the scores are mostly tied (the lowest is {lowest:g}), so AP depends on the order of the rows."
        )
        yield warning("tied-scores", f"{message} Save them with more digits.")
    if lowest < highest <= 100 and lowest >= HIGH_CUT * (1 if highest <= 1 else 100):
        message = (
            f"{path}: the lowest score is {lowest:g}, so the detections seem cut there and the model is understated."
        )
        yield warning("scores-cut", f"{message} Save them down to about 0.001.")


def check_track_ids(table: Table, reading: Reading) -> Iterator[Finding]:
    """Ultralytics ends a row with the track's id, and leaves out the score unless it is asked for."""
    score, kind = table.score, table.source.row
    if reading.row or score is None or kind not in ("score-last", "polygon", "pose") or not len(score):
        return
    if score[0] % 1 or (score % 1).any() or score.max() <= 1 or not is_normalized(table.source.box):
        return
    if len(np.unique(np.column_stack([table.image, score]), axis=0)) == len(table):
        message = (
            f"{table.source.path}: each row ends in a whole number that no other row of its image has. Pass --row "
            f"tracked if those are track ids, or --row {kind} if they are scores."
        )
        yield error("ambiguous-rows", message)


def check_coverage(table: Table, covered: Bools, truth: Truth, scope: Scope) -> Iterator[Finding]:
    wanted = truth.images_with_objects if scope.images is None else truth.images_with_objects & scope.images
    if not len(table) or not len(missing := np.flatnonzero(wanted & ~covered)):
        return
    images, total = truth.table.images, int(wanted.sum())
    if truth.table.source.files and (copy := unpredicted_copy(images, covered, missing)):
        message = (
            f"{truth.table.source.path}: {copy} seems to be a backup of the labels, and {table.source.path} "
            "has nothing on it. Move it out, or pass --only-images."
        )
        yield error("ambiguous-folder", message)
        return
    fate = "The ground truth defines the set, so their objects count as missed; --only-images scores a subset."
    names = listed([images.names[row] for row in missing[:3].tolist()], len(missing))
    message = (
        f"{table.source.path} covers {total - len(missing):,} of the {total:,} images that have objects "
        f"({100 * (total - len(missing)) // total}%), not {names}. "
        f"{'They were left out.' if scope.skips_unpredicted else fate}"
    )
    yield (warning if len(missing) / total >= MANY_MISSING else note)("low-coverage", message, len(missing))


def check_pixels(table: Table, truth: Truth) -> Iterator[Finding]:
    ours, theirs = table.source.voc_pixels, truth.table.source.voc_pixels
    if (ours is None) != (theirs is None):
        side = "ground truth's" if theirs else "predictions'"
        used, other = "1-based and inclusive (xmin - 1, width + 1)", "--voc-pixels continuous reads them as written"
        if (ours or theirs) == "continuous":
            used, other = "continuous, as written", "--voc-pixels inclusive reads them as VOC's devkit does"
        yield note("voc-pixels", f"{table.source.path}: the {side} VOC corners were read as {used}; {other}.")


def check_spellings(
    table: Table, truth: Truth, numbering: Numbering, used: Bools, votes: Votes, reading: Reading
) -> list[Finding]:
    """Two spellings stay apart if the predictions or their list have both, or a class map names the rare one."""
    true, found = truth.table.classes, table.classes
    if not len(table):
        return []
    entries = reading.class_map if isinstance(reading.class_map, dict) else {}
    own = {*found.names, *(found.listing.names if found.listing else ())}
    if truth.misspellings and not found.named:  # Numbers have a class if they find most of its objects.
        balance = np.bincount(votes.true, np.where(votes.right(numbering.rows), 1, -1))
        found_well = {true.names[row] for row in np.flatnonzero(balance > 0).tolist()}
        own.update(*(slip.pair for slip in truth.misspellings if slip.pair <= found_well))
    # A model that tells common spellings apart, or several, reads letters and may only have missed a rare one.
    held_apart = [slip for slip in truth.misspellings if slip.pair <= own]
    minds_case = len(held_apart) > 1 or any(not slip.is_rare for slip in held_apart)
    doubted = [] if minds_case else [slip for slip in truth.misspellings if not slip.pair <= own]
    slips = [slip for slip in doubted if slip.is_rare or slip.pair & own]
    if found.named and not true.declared and len(unknown := np.flatnonzero(used & (numbering.rows == UNKNOWN))):
        usual = {bare_spelling(name): name for name in true.names}
        near = ((row, usual.get(bare_spelling(found.names[row]))) for row in unknown.tolist())
        slips += [misspelling(table, row, name) for row, name in near if name and name not in own]
    return [slip.finding("error") for slip in slips if slip.name not in entries]
