# `make demo` and `make test` set up .venv on their first run.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
COMPILED := $(shell find harness -name '_[a-z]*.py' -o -name '*.pyx' -o -name '*.pxi')
FUZZ_SECONDS ?= 120

.PHONY: demo test lint sanitize

demo: $(VENV)/installed
	@$(BIN)/harness run configs/demo.toml

test: $(VENV)/installed
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 8

lint: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --group lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests and some fuzzing, on a copy that is built with bounds checks and AddressSanitizer. Needs GCC on Linux.
sanitize: $(VENV)/installed
	rm -rf build/sanitize && mkdir -p build/sanitize
	git ls-files -co --exclude-standard | tar -cT - | tar -xC build/sanitize
	$(BIN)/python -m pip install --quiet --group build
	cd build/sanitize && HARNESS_CHECKED=1 $(abspath $(BIN))/python setup.py --quiet build_ext --inplace
	cd build/sanitize && PYTHONPATH=$$PWD ASAN_OPTIONS=detect_leaks=0 HARNESS_FUZZ_SECONDS=$(FUZZ_SECONDS) \
		LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		$(abspath $(BIN))/python -m pytest -q tests/reference tests/input tests/analysis tests/commands/test_tables.py

$(VENV)/installed: pyproject.toml setup.py $(COMPILED)
	@command -v $(firstword $(CXX)) >/dev/null || command -v c++ >/dev/null || { \
		echo "harness needs a C++ compiler, and none was found. Install one (Debian: apt install g++; macOS: xcode-select --install)." >&2; exit 1; }
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("harness needs Python 3.14 or newer: make PYTHON=...")'
	@echo "Installing into $(VENV) and compiling; this takes a minute or two."
	@test -x $(BIN)/python || $(PYTHON) -m venv --without-pip $(VENV)
	@$(PYTHON) -m pip --python $(BIN)/python install --quiet "pip>=26.2"
	@$(BIN)/python -m pip install --quiet --editable ".[cluster]" --group test
	@$(BIN)/python -m compileall -q harness
	@touch $@
