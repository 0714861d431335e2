# Needs only Python 3.11 or newer. Each target installs what it uses.
PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
BIN := $(VENV)/bin

.PHONY: run test test-slow lint api docs peers benchmark

# Options go in ARGS, as in: make run ARGS="--data mnist"
run: $(VENV)/.installed
	$(BIN)/snn-ww run $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-slow: $(VENV)/.installed-spikingjelly
	$(BIN)/pytest -m slow $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The generated pages of the manual.
api: $(VENV)/.installed-dev
	$(BIN)/python docs/make_api.py
	$(BIN)/python docs/make_presets.py

# The manual as a site, in docs/_build. A broken link or anchor is an error.
docs: $(VENV)/.installed-dev
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs docs/_build

# The peers of simulations/benchmark.py, which uses none of BindsNET's heavy extras.
peers: $(PEERS)/.installed

benchmark: $(VENV)/.installed-spikingjelly peers
	$(BIN)/python simulations/benchmark.py --peers $(PEERS) $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(VENV)/.installed-torch: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet --editable ".[torch]"
	touch $@

# SpikingJelly declares torchvision and torchaudio, which its importer of NIR does not use.
$(VENV)/.installed-spikingjelly: $(VENV)/.installed-torch
	$(BIN)/python -m pip install --quiet "nirtorch==2.6" "loguru>=0.7,<1"
	$(BIN)/python -m pip install --quiet --no-deps spikingjelly==2.0.0
	touch $@

$(PEERS)/.installed: Makefile
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet torch==2.13.0 numpy scipy matplotlib tqdm
	$(PEERS)/bin/python -m pip install --quiet minisom==2.3.6 xpysom==1.0.7 fastersom==0.5.0 spyker==0.1.0
	$(PEERS)/bin/python -m pip install --quiet --no-deps --ignore-requires-python bindsnet==0.3.4
	touch $@
