"""Digests of values and files. They detect change; they are no defence against forgery."""

import importlib.util
import io
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

BLOCK_BYTES = 512 << 10


def digest_of(*parts: Any) -> str:
    """The digest of arrays, bytes, and anything that JSON can hold. Stored signatures depend on every step here."""
    state = xxhash.xxh3_128()
    for part in parts:
        if getattr(part, "ndim", 0):
            part = part.ravel().view("uint8").data
        elif not isinstance(part, bytes):
            part = json.dumps(part, default=str).encode()
        state.update(len(part).to_bytes(8, "little"))
        state.update(part)
    return state.hexdigest()


def bytes_digest(data: bytes) -> str:
    """The `file_digest` of a file with this content."""
    return xxhash.xxh3_128_hexdigest(data)


def file_digest(path: Path | str) -> str:
    state = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(BLOCK_BYTES):
            state.update(block)
    return state.hexdigest()


@cache
def code_digest(package: str, *suffixes: str) -> str:
    """The digest of an installed package's files with these suffixes. Unlike the version, it changes with every fix."""
    spec: Any = importlib.util.find_spec(package)
    digests, pending = {}, [("", folder) for folder in spec.submodule_search_locations]
    while pending:
        prefix, folder = pending.pop()
        for entry in os.scandir(folder):
            if entry.name.endswith(suffixes):
                with io.FileIO(entry.path) as file:
                    digests[prefix + entry.name] = bytes_digest(file.readall())
            elif entry.name != "__pycache__" and entry.is_dir():
                pending.append((f"{prefix}{entry.name}/", entry.path))
    return digest_of(sorted(digests.items()))
