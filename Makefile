# Each target builds the virtual environment that it needs. For another Python:
#   make test PYTHON=python3.13 VENV=.venv-3.13
# With UV set to the path of uv, that installs in place of pip, and many times sooner.
PYTHON ?= python3
VENV ?= .venv
BENCH ?= classic_control
BIN := $(VENV)/bin
ifdef UV
PIP := $(UV) pip install --quiet --python $(BIN)/python
else
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
endif
SPREAD := -n auto --maxprocesses 8 --dist worksteal
PYTEST := $(BIN)/python -m pytest $(SPREAD)

.PHONY: demo test test-slow test-all test-deep test-core test-colab test-extras test-old-gymnax test-rllib lint docs bench

demo: $(VENV)/.has-core
	$(BIN)/jaxenv run CartPole-v1
	$(BIN)/jaxenv train CartPole-v1 --out runs/demo --overwrite

test: $(VENV)/.has-test
	$(PYTEST) -m "not slow and not deep" $(ARGS)

test-slow: $(VENV)/.has-test-all
	$(PYTEST) -m "slow and not deep" $(ARGS)

test-all: $(VENV)/.has-test-all
	$(PYTEST) -m "not deep" $(ARGS)

test-deep: $(VENV)/.has-test-all
	$(PYTEST) -m deep $(if $(FAMILY),--family=$(FAMILY)) $(ARGS)

test-core: $(VENV)/.has-test
	$(PYTEST) -m core $(ARGS)

# Colab has Python 3.13.
test-colab:
	$(MAKE) test-core VENV=$(VENV)-colab PINS="--constraint constraints/colab.txt"
	$(VENV)-colab/bin/python -m pytest tests/installs/test_colab.py

test-extras: $(VENV)/.has-test
	$(PYTEST) tests/installs/test_extras.py $(ARGS)

# rejax is left out: its training run is long, and reaches none of the code that differs.
test-old-gymnax: $(VENV)/.has-test-all
	$(PIP) --no-deps --upgrade --target $(VENV)/old-gymnax gymnax==0.0.9
	PYTHONPATH=$(VENV)/old-gymnax $(BIN)/python -m pytest tests/interop/test_*_gymnax.py -k "not rejax" $(ARGS)

# ray pins an older Gymnasium, so it has a virtual environment of its own.
test-rllib:
	$(MAKE) $(VENV)-rllib/.has-test-rllib VENV=$(VENV)-rllib
	$(VENV)-rllib/bin/python -m pytest tests/rllib $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.has-docs
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/mkdocs build --strict

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.$(BENCH) $(ARGS)

$(VENV)/.has-core: pyproject.toml constraints/colab.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) $(PINS) --editable .
	@touch $@

$(VENV)/.has-%: $(VENV)/.has-core
	$(PIP) $(PINS) --editable ".[$*]"
	@touch $@
