# `make lab` and `make test` need Python 3.11 or newer, and install all else into .venv/.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check
NODE_TOOL := PATH="$(CURDIR)/$(BIN):$$PATH" node_modules/.bin

.PHONY: lab site test lint browser

lab: site
	$(BIN)/depthlab

site: node_modules/.installed
	$(BIN)/python build.py site

test: lint browser
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/.test site
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(NODE_TOOL)/biome ci --error-on-warnings
	$(NODE_TOOL)/tsc

browser: .venv/.test
	$(BIN)/python .ci/browser.py

.venv/.site: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Depth Lab needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(PIP) --editable '.[site]'
	touch $@

.venv/.test: .venv/.site trainer/pyproject.toml
	$(PIP) --editable '.[site,test]' --editable 'trainer[ray,triton]'
	touch $@

node_modules/.installed: package-lock.json | .venv/.site
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/npm ci --ignore-scripts --no-audit --no-fund
	touch $@
