PYTHON ?= python3
BIN := .venv/bin
# Many tests wait on a process, so more workers than cores pays.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min(2 * os.cpu_count(), 12))')
ONLY ?= $(basename $(notdir $(shell grep -l '^if __name__' tests/benchmarks/*.py)))

.PHONY: run test lint bench cluster schema
.PRECIOUS: .venv/with-%

# With no ARGS and no key, this opens the demo.
run: .venv/installed
	@$(BIN)/python -m csconsole.cli.first_run $(ARGS)

test: .venv/with-test
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup $(ARGS)

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/with-test .venv/peers
	@failed=0; for name in $(ONLY); do \
	    printf '\n== %s\n' $$name; \
	    $(BIN)/python -m tests.benchmarks.$$name $(ARGS) || failed=1; \
	done; exit $$failed

# The demo on PostgreSQL, Temporal and three daemons, all on this machine.
cluster: .venv/with-cluster
	@$(BIN)/python -m tests.support.cluster_demo

schema: .venv/installed
	$(BIN)/python -m tests.support.write_schema

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("csconsole needs Python 3.11 or later. Name one: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv. The first time takes a minute." >&2
	@$(BIN)/pip install --quiet --disable-pip-version-check -e . >&2
	@touch $@

# Kept apart: DBOS brings psycopg, which peewee would then import at every start.
.venv/peers: tests/benchmarks/peers/requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --upgrade --target $@ -r $<
	@touch $@

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[$*]'
	@touch $@ .venv/installed
