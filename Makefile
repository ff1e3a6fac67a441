PYTHON ?= python3
BIN := .venv/bin
# Bytecode is written for the modules that are used, which is quicker than for all at install.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test cmdstan sampler lint docs benchmark

demo: .venv/installed
	$(BIN)/bayespanel demo --overwrite

test:
	$(MAKE) --jobs=2 sampler cmdstan lint
	$(BIN)/pytest --numprocesses=auto --dist=worksteal

# Without CmdStan its tests skip, or fail under CI=true, so a failed install need not stop here.
cmdstan: .venv/installed-dev
	-$(BIN)/bayespanel install-stan

# Every test process would otherwise wait for the one that compiles it.
sampler: .venv/installed-dev
	$(BIN)/python -c "from bayespanel.model.engines.embedded.sampler import *; load_kernels()"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/bayespanel install-stan
	$(BIN)/python docs/build.py site

benchmark: .venv/installed-benchmarks
	$(BIN)/bayespanel install-stan
	$(BIN)/python benchmarks/run.py $(DATA)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	touch $@

.venv/installed-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[$*]'
	touch $@
