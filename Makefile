PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
# One more than there are cores, as some tests wait for a time limit.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
DEMO_MODEL := HuggingFaceTB/SmolLM2-360M-Instruct
HAS_ENDPOINT := import pathlib; from caveman_refactor.config.layers import load_settings; \
	settings = load_settings(pathlib.Path(), {}); exit(not (settings.api_base or settings.local))

.PHONY: demo test lint test-live

# With your endpoint if one is set; else with a small real model, downloaded and converted once.
demo: .venv/local
	@scratch="$(SCRATCH)"; scratch="$${scratch:-$$(mktemp -d)}"; \
	cp -R fixtures/shop "$$scratch" && cd "$$scratch/shop" && echo "In $$PWD:" && \
	export CAVEMAN_PYTHON="$(BIN)/python" && \
	local=$$("$(BIN)/python" -c "$(HAS_ENDPOINT)" || echo "--local $(DEMO_MODEL)") && set -x && \
	"$(BIN)/caveman-fix" shop/money.py::apply_discount "add validation" $$local

test: lint
	"$(BIN)/pytest" -q -n $(WORKERS) --dist worksteal

lint: .venv/dev
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	cd verifiers/toolchains/python/runtime && "$(BIN)/mypy" --strict --config-file= --explicit-package-bases --cache-dir "$(CURDIR)/.mypy_cache/runtime" *.py
	"$(BIN)/lint-imports"

test-live: .venv/local
	"$(BIN)/pytest" -q -m live

.venv/dev: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install -q -r requirements-dev.txt -e .
	@touch $@

.venv/local: .venv/dev
	"$(BIN)/pip" install -q -e ".[local]"
	@touch $@
