"""The digest that a history of format 1 holds of a model's files. Its baselines know their predictions by no other."""

from pathlib import Path

from harness.core.settings import Reading
from harness.formats.files import read_many
from harness.formats.folders import scan
from harness.support.hashing import digest_of, file_digest
from harness.support.threads import spans

SUFFIXES = ("txt", "xml", "json", "csv", "tsv", "yaml", "yml", "data", "names", "labels")
CLASS_LISTS = (".yaml", ".yml", ".data", ".names", ".labels", "classes.txt")
MANY_FILES, FILES_AT_ONCE = 64, 512


def first_digest(path: Path, reading: Reading) -> str:
    if path.is_dir():
        folder = scan(path)
        names = folder.files(*SUFFIXES)
        paths = folder.paths(names)
    else:
        beside = path.parent.iterdir() if path.suffix.lower() == ".txt" else ()
        paths = [str(path), *sorted(str(other) for other in beside if other.name.lower().endswith(CLASS_LISTS))]
        names = [Path(other).name for other in paths]
    paths += [str(option) for option in (reading.classes, reading.class_map) if isinstance(option, Path)]
    if len(paths) < MANY_FILES:
        return digest_of(names, list(map(file_digest, paths)))
    return digest_of(names, [digest_of(*read_many(paths[span])) for span in spans(len(paths), FILES_AT_ONCE)])
