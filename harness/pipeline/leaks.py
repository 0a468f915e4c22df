"""Pictures that are in more than one split, which make a model look better than it is."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping

from harness.core.table import Table
from harness.findings import Finding, counted, listed, warning
from harness.formats import files
from harness.support.hashing import file_digest
from harness.support.threads import parallel_map

Member = tuple[str, str]  # a split, and the name of one of its images


def check_leaks(dataset: str, splits: Mapping[str, Table]) -> Iterator[Finding]:
    """The tables must have had their pictures located."""
    shared: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for members in _same_pictures(splits):
        name_in = dict(reversed(members))
        if len(name_in) > 1:
            in_splits = tuple(split for split in splits if split in name_in)
            shared[in_splits].append(" = ".join(dict.fromkeys(name_in[split] for split in in_splits)))
    for in_splits, names in shared.items():
        message = (
            f"{dataset}: {counted(len(names), 'picture')} in more than one split ({', '.join(in_splits)}), as the same "
            f"file or the same bytes: {listed(sorted(names))}. A score on pictures that a model has seen is too high."
        )
        yield warning("split-leak", message, len(names))


def _same_pictures(splits: Mapping[str, Table]) -> list[list[Member]]:
    by_file: dict[str, list[Member]] = defaultdict(list)
    unpictured: dict[tuple[str, str], list[Member]] = defaultdict(list)
    for split, table in splits.items():
        source, images = table.source, table.images
        for name, picture in zip(images.names, images.pictures or [""] * len(images), strict=True):
            if picture and files.is_file(picture):
                by_file[os.path.realpath(picture)].append((split, name))
            elif source.format != "yolo":  # Its splits lie apart and may repeat names, though one path describes them.
                unpictured[source.path, name].append((split, name))
    by_size: dict[int, list[str]] = defaultdict(list)
    for path in by_file:
        by_size[os.path.getsize(path)].append(path)
    # Only a file whose size another split also has is worth reading.
    suspects = [
        path
        for paths in by_size.values()
        if len(paths) > 1 and len({split for path in paths for split, _ in by_file[path]}) > 1
        for path in paths
    ]
    digest_of = dict(zip(suspects, parallel_map(_digest, suspects), strict=True))
    by_content: dict[str, list[Member]] = defaultdict(list)
    for path, members in by_file.items():
        by_content[digest_of.get(path, path)] += members
    return [*by_content.values(), *unpictured.values()]


def _digest(path: str) -> str:
    with files.read_errors(path):
        return file_digest(path)
