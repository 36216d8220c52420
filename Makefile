PYTHON ?= python3
VENV ?= .venv
SPEC ?= configs/paper.yaml
BIN = $(VENV)/bin

.PHONY: run test lint docs bench

run: $(VENV)/.run
	$(BIN)/sweep run $(SPEC)

# PYTEST="-m ''" adds the tests that need system packages.
test: $(VENV)/.test $(VENV)/zarr2
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 $(PYTEST)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.run
	$(BIN)/python docs/reference/generate.py

# Idle BLAS threads spin, which would count as CPU time.
bench: $(VENV)/.bench
	set -e; for name in exact planning simulation ranks shapes questions queries commands scaling peers studies stand_ins; do \
		OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/$$name.py; done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bf-sweep needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# One test reads a store with Zarr 2, which cannot be installed beside Zarr 3.
$(VENV)/zarr2: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ 'zarr==2.18.*' 'numcodecs<0.16' asciitree fasteners deprecated

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
