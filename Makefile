PYTHON ?= python3
VENV ?= .venv
# The extras of pyproject.toml that the tests need.
EXTRAS = dev cluster eye faces $(LAB)
# The tasks' tests need Xvfb. PsychoPy needs Python 3.12 or earlier, and a compiler off x86-64.
LAB = $(shell $(BIN)/python -c 'import platform, shutil, sys; print("lab" * bool(shutil.which("Xvfb") and sys.version_info < (3, 13) and platform.machine() == "x86_64"))')

BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST = $(BIN)/python -m pytest -n 2 --dist loadfile
comma := ,
space := $() $()

.PHONY: demo test test-slow lint benchmark docs

demo: $(VENV)/.core
	$(BIN)/ideomotor demo --out demo --overwrite

test: lint
	$(PYTEST)

test-slow: $(VENV)/.extras
	$(PYTEST) -m slow

lint: $(VENV)/.extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports

# make benchmark ROWS="likelihood posteriors"
benchmark: $(VENV)/.benchmark
	$(BIN)/python -m benchmarks $(ROWS)

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/.core: pyproject.toml constraints.txt $(VENV)/.created
	$(INSTALL) -e .
	@touch $@

$(VENV)/.extras: pyproject.toml constraints.txt Makefile $(VENV)/.created
	$(INSTALL) -e '.[$(subst $(space),$(comma),$(strip $(EXTRAS)))]'
	@touch $@ $(VENV)/.core

$(VENV)/.benchmark: $(VENV)/.extras
	$(INSTALL) uv
	@touch $@

$(VENV)/.docs: $(VENV)/.core
	$(INSTALL) -e '.[docs]'
	@touch $@
