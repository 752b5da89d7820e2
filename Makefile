PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint bench soak

demo: .venv/.installed
	$(BIN)/coil-sync demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

soak: .venv/.installed-dev
	$(BIN)/python -m coil_assets_tests.soak $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev,db2,celery]'
	touch $@ .venv/.installed
