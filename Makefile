PYTHON ?= python3
BIN := .venv/bin
ONLY_LOOPBACK := unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' -

.PHONY: run test lint counterparts real benchmarks screenshots

run: .venv/ready
	$(BIN)/agent-view

test: .venv/ready
	$(BIN)/pytest -n auto

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

counterparts: .venv/ready
	npm install --prefix tests/counterparts --ignore-scripts --no-package-lock --no-audit --no-fund
	$(PYTHON) -m venv tests/counterparts/.venv
	tests/counterparts/.venv/bin/pip install --quiet mcp-server-git==2026.10.19
	$(ONLY_LOOPBACK) $(BIN)/pytest -n 2 -m counterparts tests/counterparts

real: .venv/ready
	$(BIN)/pytest -n 2 -m real tests/real

benchmarks: .venv/ready
	$(BIN)/python -m benchmarks

screenshots: .venv/ready
	$(BIN)/python screenshots/make.py

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
