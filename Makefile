# Each target builds the virtual environment that it needs. For another Python:
#   make test PYTHON=python3.13 VENV=.venv-3.13
PYTHON ?= python3
VENV ?= .venv
BENCH ?= classic_control
BIN := $(VENV)/bin
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal

.PHONY: demo test test-all lint bench

demo: $(VENV)/.has-core
	$(BIN)/jaxenv run CartPole-v1
	$(BIN)/jaxenv train CartPole-v1 --out runs/demo --overwrite

test: $(VENV)/.has-test
	$(PYTEST) -m "not slow" $(ARGS)

test-all: $(VENV)/.has-test $(VENV)/.has-bench $(VENV)/.has-notebooks
	$(PYTEST) $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.$(BENCH) $(ARGS)

$(VENV)/.has-core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.has-%: $(VENV)/.has-core
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
