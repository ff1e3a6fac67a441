PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test cmdstan lint docs benchmark

demo: .venv/installed
	$(BIN)/bayespanel demo --overwrite

test:
	$(MAKE) --jobs=2 lint cmdstan
	$(BIN)/pytest --numprocesses=auto --dist=worksteal

# Without CmdStan its tests skip, or fail under CI=true, so a failed install need not stop here.
cmdstan: .venv/installed-dev
	-$(BIN)/bayespanel install-stan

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
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
