"""Install the optional reference tools into `.oracles/NAME`: python tests/reference/install_oracles.py

Each is pinned and comes without its dependencies, since the tests load only its evaluation code. Tests that need a
missing one are skipped. Running this again installs only what is absent or pinned differently.
"""

import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / ".oracles"
PINS = {
    "lvis": ("lvis", "0.5.3"),
    "effdet": ("effdet", "0.4.1"),
    "tidecv": ("tidecv", "1.0.1"),
    "dotadevkit": ("dotadevkit", "1.3.0"),
    "mmeval": ("mmeval", "0.2.1"),
    "opencv": ("opencv_python_headless", "5.1.0.95"),
    "faster-coco-eval": ("faster_coco_eval", "1.8.1"),
    "mmdet": ("mmdet", "3.3.0"),
    "mmdet3d": ("mmdet3d", "1.4.0"),
    "ultralytics-8.4.36": ("ultralytics", "8.4.36"),
    "ultralytics-8.4.175": ("ultralytics", "8.4.175"),
    "ultralytics-8.4.190": ("ultralytics", "8.4.190"),
}


def is_installed(name: str) -> bool:
    package, version = PINS[name]
    return (FOLDER / name / f"{package}-{version}.dist-info").is_dir()


def install(name: str) -> bool:
    """Install beside the target and rename, so that an interrupted run leaves nothing that looks complete."""
    requirement = "==".join(PINS[name])
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        staged = Path(scratch) / name
        command = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", staged, requirement]
        pip = subprocess.run(command, capture_output=True, text=True, check=False)
        if pip.returncode:
            print(f"could not install {requirement}:\n{pip.stderr}", file=sys.stderr)
            return False
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        staged.rename(FOLDER / name)
    print(f"installed {requirement}")
    return True


def main() -> int:
    FOLDER.mkdir(exist_ok=True)
    with ThreadPoolExecutor() as pool:
        succeeded = list(pool.map(install, [name for name in PINS if not is_installed(name)]))
    return 0 if all(succeeded) else 1


if __name__ == "__main__":
    sys.exit(main())
