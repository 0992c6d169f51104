PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
K2 := .venv/k2

.PHONY: demo test test-k2 lint install compile

demo: $(READY)
	$(BIN)/optuna-asr tune

# The tests start the program hundreds of times, and some machines never keep its bytecode.
# Each of their processes would also compile numba's kernels for itself.
compile: $(READY)
	$(BIN)/python -m compileall -q optuna_asr
	$(BIN)/python -c "import optuna_asr.recipes.stages.preload"

test: compile
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

test-k2: $(K2)/ready
	$(K2)/bin/python -c "import k2"
	NUMBA_CACHE_DIR=$(K2)/numba $(K2)/bin/python -m pytest --noconftest tests/sequence/test_k2.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# PyPI's one k2 needs torch 1.13 and Python 3.11, and its tags hide the right wheel from pip.
$(K2)/ready:
	$(PYTHON) -m venv $(K2)
	$(K2)/bin/pip download --quiet --no-deps --dest $(K2)/wheel --implementation 1 \
		--python-version 1 --ignore-requires-python k2==1.23.4
	$(K2)/bin/pip install --quiet --no-compile --no-deps $(K2)/wheel/k2*.whl torch==1.13.1 \
		nvidia-cublas-cu11==11.10.3.66 nvidia-cudnn-cu11==8.5.0.96 typing_extensions graphviz
	$(K2)/bin/pip install --quiet --no-compile 'numpy<2' numba pytest pytest-timeout
	touch $@
