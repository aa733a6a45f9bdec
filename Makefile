PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
VECTORS ?= ../shared/sync-v1/vectors
DATA ?= ../shared

.PHONY: run demo test postgresql check conformance outside snapshots screenshot translations bench simulate monkey constraints

run: $(VENV)/app
	@$(BIN)/circle

demo: $(VENV)/app
	@$(BIN)/circle demo

test: $(VENV)/dev
	$(BIN)/pytest -q -n auto --dist worksteal

# The Hub's tests again, on a throw-away cluster. Needs PostgreSQL's programs, but no server.
postgresql: $(VENV)/dev
	$(BIN)/pytest -q -n auto tests/hub --postgresql

# mypy and import-linter cannot follow pyproject's package mapping, so they read a copy that is
# laid out as the package is installed.
check: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && \
	cp -rp circle_tui pyproject.toml "$$copy" && cp -rp screens styles "$$copy/circle_tui" && \
	cd "$$copy" && \
	"$(CURDIR)/$(BIN)/mypy" --strict --cache-dir "$(CURDIR)/build/mypy" circle_tui && \
	"$(CURDIR)/$(BIN)/lint-imports" --no-cache --no-logo

conformance: $(VENV)/dev
	$(BIN)/pytest -q tests/conformance --vectors=$(VECTORS)

outside: $(VENV)/dev
	$(BIN)/pytest -q tests/outside

snapshots: $(VENV)/dev
	$(BIN)/pytest -q tests/screens --snapshot-update

translations: $(VENV)/dev
	@$(BIN)/python -m tests.translations $(FROM)

screenshot: $(VENV)/dev
	$(BIN)/python -m tests.screens.screenshot docs/screenshot.svg

bench: $(VENV)/dev
	$(BIN)/python -m tests.benchmarks --data $(DATA) $(ARGS)

# The order of sets follows the hash seed, and a seed has to play out alike every time.
simulate: $(VENV)/dev
	PYTHONHASHSEED=0 $(BIN)/python -m tests.simulation $(ARGS)

monkey: $(VENV)/dev
	$(BIN)/python -m tests.monkey $(ARGS)

constraints: $(VENV)/dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/app: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e .
	@touch $@

$(VENV)/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e '.[dev]'
	@touch $@ $(VENV)/app
