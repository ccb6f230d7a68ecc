# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
# What to run, as in `make bench BENCH=benchmarks/test_bank.py`.
BENCH ?= benchmarks
# The corpora that `make model` trains on.
DATA ?= ../shared/data

COMPILED := $(shell find hmmcore speakerid -name '*.pyx' -o -name '*.px[di]' -o -name '*.[ch]')
BUILD_INPUTS := pyproject.toml setup.py $(COMPILED)

# Packages are installed uncompiled, and the tests start many processes that import them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench install-check kernel-check kill-test model clean

demo: .venv/installed
	$(BIN)/speakerid demo
	@printf '\nTo put speakerid on your path first:  . $(BIN)/activate\n'

test: .venv/installed-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Resemblyzer asks for packages that fail to import; the bench extra has working ones.
bench: .venv/installed-bench
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps resemblyzer==0.1.4 silero-vad
	$(BIN)/pytest $(BENCH)

install-check:
	PYTHON=$(PYTHON) .ci/check-install wheel sdist git

# Needs Clang, a cross-compiler for aarch64 and qemu-user.
kernel-check: .venv/installed-test
	PYTHON=$(abspath $(BIN))/python tests/hmmcore/platforms/sanitize.sh
	PYTHON=$(abspath $(BIN))/python tests/hmmcore/platforms/clang.sh
	tests/hmmcore/platforms/aarch64.sh

# `make test` runs the short form.
kill-test: .venv/installed-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest --quiet --capture=no --kills=1000 tests/store/test_kills.py

# Also leaves, for each corpus, a background whose calibrator never saw it.
model: .venv/installed
	$(BIN)/python -m speakerid.training.shipped $(DATA) build/held-out
	$(BIN)/python -m speakerid.training.spotter $(DATA) build/held-out

clean:
	rm -rf .venv build dist speakerid.egg-info
	find hmmcore speakerid -name '*.so' -delete

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'This needs Python 3.11 or later, as in: make PYTHON=python3.12'; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-%: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --editable '.[$*]'
	@touch $@ .venv/installed
