# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# Container images often set it. Each process that a test starts would then compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-system test-upgrade lint bench
.PRECIOUS: .venv/has-%

demo: .venv/has-demo
	$(BIN)/pondpower demo $(ARGS)

test: .venv/has-test
	$(BIN)/pytest -q -n 3 --dist worksteal $(ARGS)

test-system: .venv/has-dev
	$(BIN)/pytest -q -n 5 --dist loadfile --timeout 1100 tests/system $(ARGS)

test-upgrade: .venv/has-dev
	$(BIN)/pytest -q --timeout 1100 tests/system/upgrade_from_release.py $(ARGS)

# mypy names a package after its folder, so it sees the checkout through a link.
# One deeply nested numpy expression can cost it minutes. Its option `--line-checking-stats FILE` finds the line.
lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	if command -v shellcheck > /dev/null; then shellcheck -x .ci/run deploy/*.sh tests/system/rigs/*.sh; fi
	$(BIN)/lint-imports --no-cache
	link=$$(mktemp -d) && ln -s "$(CURDIR)" $$link/pondpower && cd $$link && \
	  $(BIN)/mypy --config-file pondpower/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" \
	  pondpower/daemon pondpower/drivers pondpower/models; status=$$?; rm -r $$link; exit $$status

bench: .venv/has-dev
	$(BIN)/python benchmarks/speed.py $(ARGS)

# The extra `dev` includes `test`.
.venv/has-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[$*]"
	touch $@ $(if $(filter dev,$*),.venv/has-test)
