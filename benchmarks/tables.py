"""Measurements as Markdown."""

from collections.abc import Iterable, Sequence

from .race import Median
from .rows import Row

Outcome = tuple[Row, list[Median]]


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines])


def seconds(median: Median) -> str:
    return f"{median.seconds:.{3 if median.seconds < 1 else 2}f} s"


def megabytes(median: Median) -> str:
    return f"{median.megabytes:,.0f} MB"


def verdict(row: Row, speed: float, memory: float) -> str:
    targets = []
    if row.speed is not None:
        targets.append((f"speed ≥ {row.speed:.3g}x", speed >= row.speed))
    if row.memory is not None:
        targets.append((f"memory ≤ {row.memory:g}x", memory <= row.memory))
    return "; ".join(f"{target}: {'met' if met else '**missed**'}" for target, met in targets)


def comparison(row: Row, medians: list[Median]) -> list[str]:
    ours, *rivals = medians
    if not rivals:
        return [row.title, seconds(ours), "", "", megabytes(ours), "", "", ""]
    fastest = min(rivals, key=lambda rival: rival.seconds)
    leanest = min(rivals, key=lambda rival: rival.megabytes)
    speed, memory = fastest.seconds / ours.seconds, ours.megabytes / leanest.megabytes
    return [
        row.title,
        seconds(ours),
        f"{seconds(fastest)} ({fastest.name})",
        f"{speed:.2f}x",
        megabytes(ours),
        f"{megabytes(leanest)} ({leanest.name})",
        f"{memory:.2f}x",
        verdict(row, speed, memory),
    ]


def summary(outcomes: list[Outcome]) -> str:
    header = ["Workload", "Time", "Fastest peer", "Speed", "Peak memory", "Leanest peer", "Memory", "Target"]
    return markdown(header, (comparison(*outcome) for outcome in outcomes))


def details(outcomes: list[Outcome], runs: int) -> str:
    def cell(median: Median) -> str:
        return f"{seconds(median)}, {megabytes(median)}" + (" (one run)" if median.runs < runs else "")

    names = list(dict.fromkeys(median.name for _, medians in outcomes for median in medians))
    lines = []
    for row, medians in outcomes:
        cells = {median.name: cell(median) for median in medians}
        lines.append([row.title, *(cells.get(name, "") for name in names)])
    return markdown(["Workload", *names], lines)


def notes(outcomes: list[Outcome]) -> str:
    return "\n".join(f"- {row.title}: {row.note}" for row, _ in outcomes if row.note)
