# A version or a path. uv finds that Python, whatever python3 is, or else downloads it.
PYTHON ?= $(shell cat .python-version)
VENV ?= .venv
# Without a uv of the user's, one is installed for this checkout.
UV := $(shell uv --version >/dev/null 2>&1 && command -v uv || echo .venv-uv/bin/uv)

BIN = $(VENV)/bin
INSTALL = "$(UV)" pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt
PYTEST = $(BIN)/python -m pytest -n 2 --dist loadfile

.PHONY: demo test test-slow lint benchmark docs

demo: $(VENV)/.core
	$(BIN)/ideomotor demo --out demo --overwrite

# Where there is Xvfb, the tests install PsychoPy as `ideomotor run` does, and play the tasks.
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
benchmark: $(VENV)/.extras
	$(BIN)/python -m benchmarks $(ROWS)

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

# In this folder, pyenv's python3 fails unless it has the version in .python-version.
.venv-uv/bin/uv:
	cd / && python3 -m venv --clear "$(CURDIR)/.venv-uv"
	.venv-uv/bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt uv

# An environment of another Python, as an earlier release made, is replaced.
$(VENV)/.python: .python-version | $(filter .venv-uv/%,$(UV))
	@$(BIN)/python --version 2>/dev/null | grep -qF " $$(cat .python-version)." \
		|| "$(UV)" venv --quiet --clear --python "$(PYTHON)" $(VENV)
	@touch $@

$(VENV)/.core: pyproject.toml constraints.txt $(VENV)/.python
	$(INSTALL) -e .
	@touch $@

$(VENV)/.extras: pyproject.toml constraints.txt $(VENV)/.python
	$(INSTALL) -e '.[dev,cluster,faces,lab,spss]'
	@touch $@ $(VENV)/.core

$(VENV)/.docs: $(VENV)/.core
	$(INSTALL) -e '.[docs]'
	@touch $@
