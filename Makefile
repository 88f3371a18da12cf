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
# XLA's GPU compiler is kept in a folder of its own, so that nothing else finds a plugin without a GPU.
WITH_GPU_COMPILER := PYTHONPATH=$(abspath $(VENV))/gpu-compiler JAX_PLATFORMS=cpu JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1
OR_NO_TESTS := || [ $$? = 5 ]

.PHONY: demo test test-slow test-all test-deep test-accelerator test-counts test-core test-colab test-extras
.PHONY: test-old-gymnax test-rllib lint docs bench

demo: $(VENV)/.has-core
	$(BIN)/jaxenv run CartPole-v1
	$(BIN)/jaxenv train CartPole-v1 --out runs/demo --overwrite

test: $(VENV)/.has-test
	$(PYTEST) -m "not slow and not deep" $(ARGS)

test-slow: $(VENV)/.has-test-all
	$(PYTEST) -m "slow and not deep" $(ARGS)

test-all: $(VENV)/.has-test-all
	$(PYTEST) -m "not deep" $(ARGS)

test-deep: DEEP = -m deep $(if $(FAMILY),--family=$(FAMILY)) $(ARGS) $(if $(FAMILY)$(ARGS),$(OR_NO_TESTS))
test-deep: $(VENV)/.has-test-all $(VENV)/.has-gpu-compiler
	$(PYTEST) $(DEEP)
	$(WITH_GPU_COMPILER) $(PYTEST) tests/accelerator $(DEEP)

test-accelerator: $(VENV)/.has-test-all $(VENV)/.has-gpu-compiler
	$(WITH_GPU_COMPILER) $(PYTEST) tests/accelerator -m "not deep" $(ARGS)

test-counts: $(VENV)/.has-test $(VENV)/.has-gpu-compiler
	$(WITH_GPU_COMPILER) $(BIN)/python -m pytest tests/accelerator/test_counts.py

test-core: $(VENV)/.has-test
	$(PYTEST) -m core $(ARGS)

# Colab has Python 3.13.
test-colab:
	$(MAKE) test-core test-counts VENV=$(VENV)-colab PINS="--constraint constraints/colab.txt"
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

ifeq ($(BENCH),kernels)
bench: $(VENV)/.has-bench $(VENV)/.has-gpu-compiler
	$(WITH_GPU_COMPILER) $(BIN)/python -m benchmarks.kernels $(ARGS)
else ifeq ($(BENCH),accelerator)
# In the Python that has your accelerator's jax, with whichever peers it has. Nothing is installed.
bench:
	$(PYTHON) -m benchmarks.accelerator $(ARGS)
else
bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.$(BENCH) $(ARGS)
endif

$(VENV)/.has-core: pyproject.toml constraints/colab.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) $(PINS) --editable .
	@touch $@

$(VENV)/.has-gpu-compiler: $(VENV)/.has-core
	version=$$($(BIN)/python -c "import jaxlib; print(jaxlib.__version__)") && \
	$(PIP) --no-deps --upgrade --target $(VENV)/gpu-compiler \
		jax-cuda12-plugin==$$version jax-cuda12-pjrt==$$version nvidia-cuda-nvcc-cu12
	@touch $@

# From Python 3.13 on, the extras leave dm-control out, since a dependency of it does not build.
# craftax requires pygame, which would overwrite the files of pygame-ce.
$(VENV)/.has-%: $(VENV)/.has-core
	$(PIP) $(PINS) --editable ".[$*]"
	$(if $(filter test test-all bench,$*),$(PIP) --no-deps dm-control)
	$(if $(filter test-all bench,$*),$(PIP) --no-deps craftax==1.6.1)
	@touch $@
