# Everything here needs only python3 and make, unless it says otherwise.

PYTHON ?= python3
VENV ?= .venv
IMAGE ?= trimtab:dev
KUBERNETES ?= 1.29.4
HELM ?= 3.19.0
KILLS ?= 200
TESTS ?= -n 4 --dist loadfile tests/cluster tests/unit/render
REMOTE_TESTS ?= tests/cluster/sync tests/cluster/health tests/cluster/helm/test_hooks.py \
  $(addprefix tests/cluster/lifecycle/,test_install.py test_deletion.py test_handover.py)

BIN := $(abspath $(VENV))/bin
INSTALLED := $(VENV)/.installed

.PHONY: test test-long test-guides test-flux test-githost test-remote test-versions test-upgrade test-ui lint demo demo-ui generate bench soak constraints image image-check e2e-kind

# The tests start trimtab a hundred times. Where Python is told to write no bytecode, each start would compile it.
test: lint
	$(BIN)/python -m compileall -q operator
	$(BIN)/pytest -n 4 --dist loadfile -m 'not long'

# The slowest suites: network faults, failover, sources, limits, the larger examples, and the comparisons with `helm install`.
test-long: $(INSTALLED)
	$(BIN)/pytest -n 4 --dist loadfile -m long

# Follows each page of docs/guides on a sandbox. `make test-long` does too.
test-guides: $(INSTALLED)
	$(BIN)/pytest tests/cluster/guides

# The move from the real Flux. It skips without the directories that docs/guides/moving-in.md names.
test-flux: $(INSTALLED)
	$(BIN)/pytest -rs tests/cluster/guides/test_moving_in.py --timeout 600

# Webhooks and previews, with a real Gitea.
test-githost: $(INSTALLED)
	TRIMTAB_TEST_GITHOST=1 $(BIN)/pytest tests/cluster/githosts --timeout 600

# The cluster tests on the oldest Kubernetes that conda-forge has from 1.27 up, and on Helm 3.
test-versions: $(INSTALLED)
	TRIMTAB_SANDBOX_KUBERNETES=$(KUBERNETES) TRIMTAB_SANDBOX_HELM=$(HELM) $(BIN)/pytest $(TESTS)

# Tests that were written for one cluster, with their objects in a second sandbox.
# It lists the few that it skips, each with its reason.
test-remote: $(INSTALLED)
	TRIMTAB_TEST_REMOTE=1 $(BIN)/pytest -rs $(REMOTE_TESTS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(INSTALLED)
	@PATH="$(BIN):$$PATH" scripts/demo.sh

demo-ui: $(INSTALLED)
	@PATH="$(BIN):$$PATH" scripts/demo-ui.sh

# The web page's tests, with sign-in at a real OpenID provider. Needs chromium.
test-ui: $(INSTALLED)
	TRIMTAB_TEST_UI=1 $(BIN)/pytest -rs tests/unit/ui tests/cluster/ui

# The files that are made from the models and from the chart.
generate: $(INSTALLED)
	$(BIN)/python -m scripts.generate

bench: $(INSTALLED)
	$(BIN)/python -m bench

# Four seeds share the kills, each on a sandbox of its own.
soak: $(INSTALLED)
	$(BIN)/python -m compileall -q operator
	TRIMTAB_SOAK_KILLS=$(KILLS) TRIMTAB_SOAK_SEED=1-4 $(BIN)/pytest -n 4 tests/cluster/controller/test_faults.py --timeout 0 -s
	TRIMTAB_ALL_RESTORES=1 $(BIN)/pytest tests/cluster/controller/test_etcd_restore.py
	TRIMTAB_DIFF_SEEDS=1-40 TRIMTAB_DIFF_COMMITS=6 $(BIN)/pytest tests/cluster/cli/test_diff_predicts.py

# The present code takes over from the released commit. Needs git, and that commit in the clone.
test-upgrade: $(INSTALLED)
	TRIMTAB_TEST_UPGRADE=1 $(BIN)/pytest tests/upgrade --timeout 900

# Pin the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear build/constraints
	build/constraints/bin/pip install --quiet '.[dev]'
	build/constraints/bin/pip list --format=freeze --exclude trimtab --exclude pip --exclude setuptools > constraints.txt

# Needs Docker.
image:
	docker build --tag $(IMAGE) .

# Needs root, buildah and mmdebstrap, but no Docker and no registry.
image-check: $(INSTALLED)
	PATH="$(BIN):$$PATH" scripts/check-image.sh

# Needs Docker and kind.
e2e-kind: image $(INSTALLED)
	PATH="$(BIN):$$PATH" scripts/e2e-kind.sh $(IMAGE)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
