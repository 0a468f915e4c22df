"""Generate workloads on demand, and reuse those that are already there."""

import os
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path

from . import process


@dataclass(frozen=True)
class Store:
    root: Path
    seed: int
    scale: float

    @classmethod
    def open(cls, root: Path, seed: int | None, scale: float) -> Store:
        """With no seed given, a folder used before keeps its last one and a new folder gets a fresh one."""
        root.mkdir(parents=True, exist_ok=True)
        record = root / "seed"
        if seed is None:
            seed = int(record.read_text()) if record.exists() else secrets.randbelow(1_000_000)
        record.write_text(f"{seed}\n")
        return cls(root.resolve(), seed, scale)

    def folder(self, shape: str, models: int = 1) -> Path:
        folder = self.root / f"{shape}-seed{self.seed}-scale{self.scale:g}"
        record = folder / "models"  # written last, so that an interrupted workload is made again
        if not record.exists() or int(record.read_text()) < models:
            print(f"generating {shape}", file=sys.stderr)
            record.unlink(missing_ok=True)
            options = ["--seed", self.seed, "--scale", self.scale, "--models", models]
            process.run(*process.module("workloads"), shape, folder, *options)
            record.write_text(f"{models}\n")
            os.sync()  # or the kernel would write it out during someone's turn
        return folder
