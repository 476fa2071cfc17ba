# Every target sets up what it needs. PYTHON=... picks the interpreter for .venv.

# The browser's version of Panel needs Python 3.12, and only the type checker needs it here.
# So prefer a newer Python, wherever it is, and make do with 3.11.
CANDIDATES = python3.14 python3.13 python3.12 python3 \
	$(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.1[2-9]*/bin/python)
at_least = $(shell for python in $(CANDIDATES); do \
	$$python -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, $(1)))' 2>/dev/null \
	&& echo $$python && break; done)
PYTHON ?= $(or $(call at_least,12),$(call at_least,11),$(error Python 3.11 or later is needed, with its venv module))

# Tests run side by side, and threads that wait for each other's cores make snippets time out.
export OPENBLAS_NUM_THREADS ?= 1

BIN = .venv/bin
# Tests start many Pythons, and without cached bytecode each would compile the project again.
PYTEST = PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --maxprocesses 4 \
	--dist worksteal --site=build/site --durations=10
# With SEED=NUMBER, the targets that use this run only a sample. See tests/sampling.py.
SEED =
SAMPLED_PYTEST = SAMPLE_SEED=$(SEED) $(PYTEST)
READY = .venv/.installed

.PHONY: run site test sweeps fidelity integration all lint bench dist browser modules pytorch

run: $(READY)
	$(BIN)/tensor-explorer serve

site: $(READY)
	$(BIN)/tensor-explorer build build/site

test: site browser modules
	$(PYTEST) -m "not sweep"

sweeps: site browser modules
	$(SAMPLED_PYTEST) -m sweep

# -raP also shows what passed tests printed, which has the counts of the comparisons.
fidelity: modules pytorch
	$(SAMPLED_PYTEST) -raP tests/comparisons

# All that needs other software: clean installs, Firefox and WebKit, and real PyTorch.
integration: site browser modules pytorch
	$(SAMPLED_PYTEST) -raP tests/install tests/engines tests/comparisons

all:
	.ci/run all

lint: modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

bench: browser pytorch
	$(BIN)/python -m tests.bench

dist: $(READY)
	$(BIN)/python -m tensor_explorer.site.packing.wheel dist

browser: $(READY)
	$(BIN)/python -m tests.browser.chromium

# A build that finds everything in its cache never installs the JavaScript tools.
modules: $(READY)
	$(BIN)/python -c 'from tensor_explorer.site.packing.downloads import node_modules; node_modules()'

pytorch: .venv-torch/.installed

$(READY): pyproject.toml
	@command -v node >/dev/null || { echo "Node 20 or later is needed: https://nodejs.org"; exit 1; }
	@echo "Setting up .venv ..."
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@

# PyTorch is large, so it stays out of .venv, and only the live comparison installs it.
# PyPI's torchvision, which timm needs, does not load beside a CPU build of PyTorch, and would take
# transformers down with it. So those two are kept off the path, for tests/architectures alone.
.venv-torch/.installed: pyproject.toml Makefile
	$(or $(shell python3.11 -c '' 2>/dev/null && echo python3.11),$(PYTHON)) -m venv .venv-torch
	.venv-torch/bin/pip install torch==2.13.0 coverage expecttest ipython matplotlib pytest --editable . \
		diffusers==0.44.0 jaxtyping==0.3.11 transformers==5.27.1
	.venv-torch/bin/pip install --no-deps --upgrade --target .venv-torch/vision \
		timm==1.0.32 torchvision==0.28.0
	touch $@
