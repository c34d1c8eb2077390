PYTHON ?= python3.14
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test test-pages test-team lint bench

# Options for `serve` go in ARGS: make run ARGS="--port 8080". Any ARGS leaves the demo out.
run: .venv/installed
	@exec $(BIN)/msod serve $(or $(ARGS),--demo)

test: .venv/installed-test
	$(BIN)/python -m tests.browsing
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal --ignore tests/pages $(ARGS)

# The accessibility audit of every page, and both tutorials in a browser. Needs Node.
test-pages: .venv/installed-test node_modules
	$(BIN)/python -m tests.browsing
	$(BIN)/python -m pytest tests/pages --numprocesses 2 $(ARGS)

# Needs PostgreSQL, Redis and SeaweedFS installed. It starts and stops them itself.
test-team: .venv/installed-test
	$(BIN)/python -m tests.team $(ARGS)

# make bench ARGS="editor --json". With no ARGS it runs them all, which takes about 35 minutes.
bench: .venv/installed-test
	@$(BIN)/python -m tests.browsing >&2
	@$(BIN)/python -m benchmarks $(or $(ARGS),all)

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
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))' || { \
		echo "MSOD needs Python 3.14. Install it, or name it: make run PYTHON=/path/to/python" >&2; exit 1; }
	@echo "Installing MSOD into .venv. The first time takes a few minutes and, with CUDA, 6 GB."
	$(PYTHON) -m venv .venv
	$(PIP) -r requirements.txt
	@$(BIN)/python -m compileall -q msod_site datasets annotation modeling
	@touch $@

.venv/installed-%: .venv/installed
	$(PIP) -e ".[$*]"
	@touch $@

node_modules: package.json
	npm install --no-audit --no-fund
	@touch $@
