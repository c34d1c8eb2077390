PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test test-team lint

# Options for `serve` go in ARGS: make run ARGS="--port 8080". Any ARGS leaves the demo out.
run: .venv/installed
	@exec $(BIN)/msod serve $(or $(ARGS),--demo)

test: .venv/installed-test
	$(BIN)/python -m tests.browsing
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

# Needs PostgreSQL, Redis and SeaweedFS installed. It starts and stops them itself.
test-team: .venv/installed-test
	$(BIN)/python -m tests.team $(ARGS)

# The checkers load the settings, which must not touch anyone's real data.
lint: export MSOD_HOME := $(CURDIR)/.venv/lint-home
lint: .venv/installed-test .venv/installed-lint node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx biome ci .
	npx tsc -p .
	$(BIN)/msod makemigrations --check --dry-run

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "MSOD needs Python 3.11 or newer. Name one: make run PYTHON=python3.11")'
	@echo "Installing MSOD into .venv. The first time takes a few minutes."
	$(PYTHON) -m venv .venv
	$(PIP) -r requirements.txt
	@touch $@

.venv/installed-%: .venv/installed
	$(PIP) -e ".[$*]"
	@touch $@

node_modules: package.json
	npm install --no-audit --no-fund
	@touch $@
