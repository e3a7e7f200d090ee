PYTHON ?= python3
BIN := .venv/bin
# Tests start the command thousands of times, and each would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test lint format snapshots docs demo soak mutants bench

# What a user needs, and no more.
.venv: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch .venv

.venv/dev: pyproject.toml | .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch .venv/dev

test: .venv/dev
	$(BIN)/pytest --numprocesses auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

snapshots: .venv/dev
	rm -f tests/explanations/transcripts/*.txt
	WRITE_SNAPSHOTS=1 $(BIN)/pytest --quiet tests/explanations/test_transcripts.py

# `make bench ONLY='pipeline tree'` measures only those sections of docs/benchmarks.md.
bench: .venv/dev
	$(BIN)/python -m benchmarks $(ONLY)

docs: .venv
	$(BIN)/hornwork rules --markdown > docs/rules.md

# Plays 10,000 generated histories. `make soak SOAK='--histories 500 --workers 1'` plays fewer.
soak: .venv/dev
	$(BIN)/python -m tests.conformance $(SOAK)

# Removes each rule and each condition in turn. `make mutants ONLY='waiting.dl holds'` tries fewer.
mutants: .venv/dev
	$(BIN)/python -m tests.mutants $(ONLY)

# Reviews the standard library's json package with the stand-in worker, in a new run each time.
DEMO ?= build/demo
demo: .venv
	rm -rf '$(DEMO)/run'
	$(BIN)/hornwork drive '$(DEMO)/run' --plan review \
		--param source="$$($(BIN)/python -c 'import json; print(json.__path__[0])')" \
		--worker '$(BIN)/python -m hornwork.plans.standin {prompt}' --model stand-in
