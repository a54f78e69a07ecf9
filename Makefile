PYTHON ?= python3
BIN := .venv/bin
# One more than there are cores, since a test also waits.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
# Or every worker compiles every test again.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := $(BIN)/pytest -n $(WORKERS) --dist worksteal
NOT_APART := not storms and not counterparts and not elsewhere and not real
# Tests of reftable and of hooks in config look along PATH for a current git. The rest use the first one.
GIT_VERSION := 2.56.0
CURRENT_GIT := $(CURDIR)/.tools/git-$(GIT_VERSION)
SEAWEEDFS_VERSION := 4.18
SEAWEEDFS := $(CURDIR)/.tools/seaweedfs-$(SEAWEEDFS_VERSION)
# Root needs no namespace of users, and sshd cannot drop its privileges in one.
ONLY_LOOPBACK := unshare $(if $(filter 0,$(shell id -u)),,--map-root-user) --net sh -c 'ip link set lo up && exec "$$@"' -
NPM_INSTALL := npm install --ignore-scripts --no-package-lock --no-audit --no-fund

.PHONY: run test supervisors lint programs storms counterparts elsewhere real benchmarks screenshots newest installs current-git seaweedfs

run: .venv/ready
	$(BIN)/agent-view

test: .venv/ready
	$(PYTEST) -m 'not supervisors and not programs and $(NOT_APART)'

supervisors: .venv/ready
	$(PYTEST) -m 'supervisors and not programs and $(NOT_APART)'

lint: .venv/ready node_modules/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc

programs: .venv/ready current-git $(if $(shell command -v npm),node_modules/.ready)
	PATH="$$PATH:$(CURRENT_GIT)/bin" $(PYTEST) -m 'programs and $(NOT_APART)'

storms: .venv/ready
	$(PYTEST) -m storms tests/storms

counterparts: .venv/ready tests/counterparts/.venv/ready
	$(ONLY_LOOPBACK) $(PYTEST) -m counterparts tests/counterparts

elsewhere: .venv/ready seaweedfs
	PATH="$$PATH:/usr/sbin:$(SEAWEEDFS)/bin" $(ONLY_LOOPBACK) $(PYTEST) --dist loadgroup -m elsewhere tests/elsewhere

real: .venv/ready
	$(PYTEST) -m real tests/real

benchmarks: .venv/ready
	$(BIN)/python -m benchmarks

screenshots: .venv/ready
	$(BIN)/python screenshots/make.py
	PYTHONPATH=. $(BIN)/python screenshots/phone.py

# Users get the newest libraries that pyproject.toml allows, so pin those and test them before a release.
newest: .venv/ready
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager --editable '.[cluster,s3]'
	(echo '# The versions that the tests run against. Bring them up to date with: make newest'; \
		$(BIN)/pip freeze --exclude-editable) > constraints.txt

# Each target above installs what it needs. This does it all beforehand.
installs: .venv/ready node_modules/.ready tests/counterparts/.venv/ready current-git seaweedfs

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

node_modules/.ready: package.json
	$(NPM_INSTALL)
	touch $@

tests/counterparts/.venv/ready: tests/counterparts/package.json
	$(NPM_INSTALL) --prefix tests/counterparts
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet mcp-server-git==2026.10.19
	touch $@

current-git:
	if [ ! -x "$(CURRENT_GIT)/bin/git" ] && command -v micromamba >/dev/null; then \
		micromamba create --quiet -y -p "$(CURRENT_GIT)" -c conda-forge git=$(GIT_VERSION); \
	fi

seaweedfs: current-git # one micromamba at a time
	[ -x "$(SEAWEEDFS)/bin/weed" ] || micromamba create --quiet -y -p "$(SEAWEEDFS)" -c conda-forge seaweedfs=$(SEAWEEDFS_VERSION)
