PYTHON ?= python3
COUNT ?= 0
SEED ?= 1
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder
# The unit tests, the replay of real Fission, and the main job end to end. All else is `test-slow`.
QUICK := tests/controller tests/nsdash tests/test_docs.py tests/conformance tests/e2e/test_onboarding.py

.PHONY: demo test test-slow faults conformance bench lint format chart

demo: .venv/.demo
	@exec $(BIN)/nsdash demo $(ARGS)

test: .venv/.dev
	$(PYTEST) $(QUICK) $(ARGS)

test-slow: .venv/.dev
	$(PYTEST) $(addprefix --ignore=,$(QUICK)) $(ARGS)

faults: .venv/.dev
	$(BIN)/pytest tests/faults --faults full --fault-count $(COUNT) --fault-seed $(SEED) --timeout 1800 -v --capture=tee-sys $(ARGS)

conformance: .venv/.dev
	$(BIN)/python -m tests.conformance --programs "$(PROGRAMS)" --checkout "$(CHECKOUT)" $(ARGS)

bench: .venv/.dev .venv/.bench
	$(BIN)/python -m tests.bench $(ARGS)

chart: .venv/.dev
	$(BIN)/python docker/chart_files.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/django-admin makemigrations --check --dry-run --settings tests.settings --pythonpath .

format: .venv/.dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("nsdash needs Python 3.11 or later. Try: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

# One stamp for each extra.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing nsdash[$*] into .venv"
	@$(INSTALL) '.[$*]'
	@touch $@
