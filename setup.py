"""Compile the kernels and the simdjson binding. Everything else about the package is in pyproject.toml."""

import importlib.util
import os
import sys
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

CHECKED = os.environ.get("HARNESS_CHECKED") == "1"  # bounds checks and AddressSanitizer
NO_COMPILER = """
harness needs a C++17 compiler and Python's headers to build, and could not compile a test program.
  Debian, Ubuntu:  apt install g++ python3-dev
  Fedora:          dnf install gcc-c++ python3-devel
  macOS:           xcode-select --install
  Windows:         install the Microsoft C++ Build Tools
"""

if sys.platform == "win32":
    COMPILE, LINK = ["/std:c++17", "/fp:precise"], []
else:
    # A fused multiply-add would change the last bit of an IoU, and so which side of a threshold it falls.
    COMPILE = ["-std=c++17", "-ffp-contract=off"]
    LINK = ["-fsanitize=address"] if CHECKED else []
    COMPILE += [*LINK, "-O1", "-g", "-D_GLIBCXX_ASSERTIONS"] if CHECKED else ["-O3", "-g0", "-fvisibility=hidden"]


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.cpp")
            probe.write_text("#include <Python.h>\n#include <string_view>\n")
            try:
                self.compiler.compile([str(probe)], output_dir=folder, extra_postargs=COMPILE)
            except (CCompilerError, ExecError, PlatformError, OSError):
                sys.exit(NO_COMPILER)
        self.parallel = os.cpu_count()
        super().build_extensions()


def extension(source: Path) -> Extension:
    simdjson = importlib.util.find_spec("simdjson").submodule_search_locations
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        language="c++",
        include_dirs=list(simdjson),
        extra_compile_args=COMPILE,
        extra_link_args=LINK,
        define_macros=[("Py_LIMITED_API", "0x030E0000")],
        py_limited_api=True,
    )


# A module whose name starts with one underscore is compiled.
sources = sorted(path for path in Path("harness").rglob("_[a-z]*") if path.suffix in (".py", ".pyx"))
directives = {"boundscheck": CHECKED, "initializedcheck": CHECKED, "wraparound": False, "cdivision": True}
setup(
    ext_modules=cythonize(
        [extension(source) for source in sources],
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={"language_level": 3, **directives},
    ),
    options={"bdist_wheel": {"py_limited_api": "cp314"}},  # One wheel serves every Python from 3.14.
    cmdclass={"build_ext": BuildKernels},
)
