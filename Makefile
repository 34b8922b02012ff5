PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-wheel lint setup schemas

demo: setup
	$(BIN)/regress demo

test: setup
	$(BIN)/pytest

test-slow: setup
	$(BIN)/pytest -m slow
	$(BIN)/pytest fuzz

test-wheel: setup
	$(BIN)/python .ci/check_wheel.py

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	$(BIN)/pip install --quiet --no-deps gector==1.2.0  # the tests' oracle; it asks for an older rapidfuzz
	touch $@

schemas: setup
	for kind in rules config waivers result ranking; do $(BIN)/regress schema $$kind > schemas/$$kind.schema.json; done
