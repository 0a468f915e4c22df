"""WIDER FACE and VisDrone in plain loops. Their toolkits are in MATLAB, and no package has them."""

import math

import numpy as np
from reference.benchmark_scenes import HEIGHT, SHARES_OF_FACES, WIDTH


def _overlap(found, true, is_crowd=False):
    sides = [min(found[k] + found[k + 2], true[k] + true[k + 2]) - max(found[k], true[k]) for k in (0, 1)]
    shared, area = max(sides[0], 0) * max(sides[1], 0), found[2] * found[3]
    return shared / (area if is_crowd else area + true[2] * true[3] - shared)


def _all_point(points):
    """Of points of recall and precision."""
    steps = np.diff([0, *(recall for recall, _ in points)])
    return sum(step * max(precision for _, precision in points[at:]) for at, step in enumerate(steps) if step)


def widerface(scene):
    scores = [row.score for image in scene for row in image.detections]

    def grown(row):
        return *row.box[:2], row.box[2] + 1, row.box[3] + 1

    def level(share):
        outcomes = []
        for image in (image for image in scene if image.objects):
            taken = set()
            for row in sorted(image.detections, key=lambda row: -row.score):
                overlaps = [_overlap(grown(row), grown(face)) for face in image.objects]
                best = int(np.argmax(overlaps))
                if overlaps[best] >= 0.5 and image.objects[best].luck[0] >= share:
                    continue
                scaled = (row.score - min(scores)) / (max(scores) - min(scores))
                outcomes.append((scaled, overlaps[best] >= 0.5 and best not in taken))
                taken |= {best} if overlaps[best] >= 0.5 else set()
        count = sum(face.luck[0] < share for image in scene for face in image.objects)
        scaled, is_hit = map(np.array, zip(*outcomes, strict=True))
        kept = [is_hit[scaled >= 1 - step / 1000] for step in range(1, 1001)]
        return _all_point([(own.sum() / count, own.mean()) for own in kept if len(own)])

    return {f"AP_{name}": level(share) for name, share in SHARES_OF_FACES.items()}


def _visdrone_rows(path):
    return [[float(field) for field in line.split(",")] for line in path.read_text().split()]


def _uncovered(true, found):
    pixels = np.zeros((HEIGHT + 1, WIDTH + 1), bool)
    for x, y, width, height in ([max(int(value), 1) for value in row[:4]] for row in true if row[5] == 0):
        pixels[y : y + height + 1, x : x + width + 1] = True

    def is_kept(row):
        x, y, width, height = (max(math.floor(value + 0.5), 1) for value in row[:4])
        x, y = min(x, WIDTH), min(y, HEIGHT)
        return pixels[y + 1 : y + height + 1, x + 1 : x + width + 1].sum() < width * height / 2

    return [row for row in true if row[5] and is_kept(row)], list(filter(is_kept, found))


def _visdrone_outcomes(true, found, threshold):
    taken = set()
    for row in sorted(found, key=lambda row: -row[4]):
        free = [(_overlap(row, own), at) for at, own in enumerate(true) if own[4] and at not in taken]
        if free and max(free)[0] >= threshold:
            taken.add(max(free)[1])
            yield row[4], True
        elif all(own[4] or _overlap(row, own, is_crowd=True) < threshold for own in true):
            yield row[4], False


def visdrone(truth, predictions):
    images = [
        _uncovered(_visdrone_rows(path), _visdrone_rows(predictions / path.name)) for path in sorted(truth.iterdir())
    ]
    labels = [label for true, _ in images for label in {row[5] for row in true} if label <= 10]

    def cell(label, threshold, cap):
        rows = [[[row for row in side if row[5] == label] for side in (true, found[:cap])] for true, found in images]
        outcomes = [outcome for true, found in rows for outcome in _visdrone_outcomes(true, found, threshold)]
        hits = np.cumsum([is_hit for _, is_hit in sorted(outcomes, key=lambda own: -own[0])])
        count = sum(len(true) for true, _ in rows)
        return _all_point([(own / count, own / at) for at, own in enumerate(hits, 1)]), max(hits, default=0) / count

    def means(cap):
        cells = {label: [cell(label, 0.5 + step * 0.05, cap) for step in range(10)] for label in set(labels)}
        return np.mean([cells[label] for label in labels], axis=0).T

    area, recall = means(500)
    recalls = {f"AR{cap}": means(cap)[1].mean() for cap in (1, 10, 100)}
    return {"AP": area.mean(), "AP50": area[0], "AP75": area[5], **recalls, "AR500": recall.mean()}
