PYTHON ?= python3
BIN := .venv/bin
# Tests of reftable and of hooks in config look along PATH for a current git. The rest use the first one.
GIT_VERSION := 2.56.0
CURRENT_GIT := $(CURDIR)/.tools/git-$(GIT_VERSION)
SEAWEEDFS_VERSION := 4.18
SEAWEEDFS := $(CURDIR)/.tools/seaweedfs-$(SEAWEEDFS_VERSION)
# Root needs no namespace of users, and sshd cannot drop its privileges in one.
ONLY_LOOPBACK := unshare $(if $(filter 0,$(shell id -u)),,--map-root-user) --net sh -c 'ip link set lo up && exec "$$@"' -

.PHONY: run test programs current-git lint counterparts elsewhere real benchmarks screenshots

run: .venv/ready
	$(BIN)/agent-view

test: .venv/ready
	$(BIN)/pytest -n auto

programs: .venv/ready current-git
	if command -v npm >/dev/null; then $(MAKE) node_modules/.ready; fi
	PATH="$$PATH:$(CURRENT_GIT)/bin" $(BIN)/pytest -n auto -m 'programs and not counterparts and not elsewhere and not real'

current-git:
	if [ ! -x "$(CURRENT_GIT)/bin/git" ] && command -v micromamba >/dev/null; then \
		micromamba create --quiet -y -p "$(CURRENT_GIT)" -c conda-forge git=$(GIT_VERSION); \
	fi

lint: .venv/ready node_modules/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc

counterparts: .venv/ready
	npm install --prefix tests/counterparts --ignore-scripts --no-package-lock --no-audit --no-fund
	$(PYTHON) -m venv tests/counterparts/.venv
	tests/counterparts/.venv/bin/pip install --quiet mcp-server-git==2026.10.19
	$(ONLY_LOOPBACK) $(BIN)/pytest -n 2 -m counterparts tests/counterparts

elsewhere: .venv/ready
	[ -x "$(SEAWEEDFS)/bin/weed" ] || micromamba create --quiet -y -p "$(SEAWEEDFS)" -c conda-forge seaweedfs=$(SEAWEEDFS_VERSION)
	PATH="$$PATH:/usr/sbin:$(SEAWEEDFS)/bin" $(ONLY_LOOPBACK) $(BIN)/pytest -n 2 --dist loadgroup -m elsewhere tests/elsewhere

real: .venv/ready
	$(BIN)/pytest -n 2 -m real tests/real

benchmarks: .venv/ready
	$(BIN)/python -m benchmarks

screenshots: .venv/ready
	$(BIN)/python screenshots/make.py
	PYTHONPATH=. $(BIN)/python screenshots/phone.py

node_modules/.ready: package.json
	npm install --ignore-scripts --no-package-lock --no-audit --no-fund
	touch $@

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
