PYTHON ?= python3
VENV ?= .venv
SPEC ?= configs/paper.yaml
BIN = $(VENV)/bin

.PHONY: run test lint bench

run: $(VENV)/.run
	$(BIN)/sweep run $(SPEC)

# PYTEST="-m ''" adds the tests that need system packages.
test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 $(PYTEST)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	set -e; for name in exact simulation shapes questions queries commands scaling peers; do $(BIN)/python benchmarks/$$name.py; done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bf-sweep needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
