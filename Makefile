# The first that is new enough: the python3 that comes with macOS is not.
PYTHON ?= $(shell for each in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$each -c 'import tomllib' 2>/dev/null && echo $$each && exit; done; echo python3)
VENV := .venv/bin
READY := .venv/.ready
INSTALL := $(VENV)/python -m pip install --quiet --disable-pip-version-check --no-deps

.PHONY: setup demo check verify dist lock example soak
.PHONY: test test-slow test-agents test-browser test-clients test-install test-real test-slurm test-windows
.PHONY: bench bench-audit bench-dashboard bench-guards

setup: $(READY)

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Bifrost needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --requirement requirements.lock
	$(INSTALL) --no-build-isolation --editable .
	$(VENV)/python -m compileall -q lib
	@touch $@

demo: $(READY)
	@PYTHONPATH=tests $(VENV)/python -m demo.demo

test: $(READY)
	$(VENV)/pytest -q -n 4 -m "not slow"

# A test that kills a command at each of its steps takes minutes, and is no hang.
test-slow: $(READY)
	$(VENV)/pytest -q -n 4 -m slow -o faulthandler_timeout=1500

test-agents: $(READY)
	PYTHONPATH=tests $(VENV)/python -m agents

test-browser: $(READY)
	mkdir -p .cache/browser && cp tests/browser/package.json .cache/browser/
	npm install --prefix .cache/browser --ignore-scripts --no-package-lock --no-audit --no-fund --silent
	$(VENV)/pytest -q tests/browser

test-clients: $(READY)
	mkdir -p .cache/clients && cp tests/clients/package.json .cache/clients/
	npm install --prefix .cache/clients --ignore-scripts --no-package-lock --no-audit --no-fund --silent
	$(VENV)/pytest -q tests/clients

test-install: $(READY)
	$(VENV)/pytest -q tests/install

# ONLY=cargo or ONLY=cargo-self picks one project, and KEEP=1 keeps the home folders.
test-real: $(READY)
	PYTHONPATH=tests $(VENV)/python -m real.fetch
	$(VENV)/pytest -q -n $(if $(ONLY),0,2) --dist loadgroup $(if $(ONLY),-k '[$(ONLY)') tests/real

test-slurm: $(READY)
	tests/slurm/in-cluster $(VENV)/pytest -q tests/slurm

test-windows: $(READY)
	PYTHONPATH=tests $(VENV)/python -m windows.wine

soak: $(READY)
	SOAK_TASKS=1000 $(VENV)/pytest -q -s -o faulthandler_timeout=0 tests/test_soak.py

check: $(READY)
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy
	$(VENV)/mypy --platform darwin
	$(VENV)/mypy --platform win32
	$(VENV)/lint-imports

verify: $(READY)
	@bin/bifrost-verify $(if $(TASK),'$(TASK)',--spool --or-example spool.example)

dist: $(READY)
	rm -rf dist
	$(VENV)/python -m build --no-isolation

bench: $(READY)
	$(VENV)/python -m compileall -q lib
	PYTHONPATH=tests $(VENV)/python -m bench.overhead $(PARTS)

# With CASES=FOLDER, it measures the checker.
bench-audit: $(READY)
	PYTHONPATH=tests $(VENV)/python -m $(if $(CASES),bench.proof '$(CASES)',bench.audit)

bench-dashboard: $(READY)
	PYTHONPATH=tests $(VENV)/python -m browser.measure

bench-guards: $(READY)
	PYTHONPATH=tests $(VENV)/python -m bench.guards

example: $(READY)
	PYTHONPATH=tests $(VENV)/python -m demo.example_spool

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock
