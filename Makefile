PYTHON ?= python3
BIN := .venv/bin
# Any release from 2.4 on works. Tests pin one so that a CPU-only wheel of it, where pip has one, is used.
TORCH ?= torch==2.13.0

.PHONY: demo test test-slow lint

demo: .venv/.core
	$(BIN)/userlore demo

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.core: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.core
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[test,lint]'
	touch $@
