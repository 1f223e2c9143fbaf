PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Without --use-pep517, Debian 12's pip runs seqeval's setup.py itself, and fails.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --use-pep517 \
	--constraint constraints.txt

.PHONY: demo test lint check-install check-versions

demo: $(VENV)/.demo
	$(BIN)/python -m spacy project run all
	$(BIN)/python -m scripts.show training/model assets/sample/demo.txt

test: lint
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# FROM is wheel, sdist or git.
FROM ?= wheel
check-install: $(VENV)/.test
	$(BIN)/python -m scripts.check_install $(FROM)

# The quick tests on the lowest versions that setup.cfg allows, and on the newest Python for spaCy.
NEWEST_PYTHON ?= python3.15
check-versions: $(VENV)/.test
	$(BIN)/python -m scripts.check_versions $(NEWEST_PYTHON)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: setup.cfg ready/pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) torch --editable '.[project]' ./ready
	touch $@

$(VENV)/.test: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) torch --editable '.[project,wikipedia,test]'
# Off the path, since it slows the start of every process. One test puts it there.
	$(INSTALL) --no-deps --upgrade --target $(VENV)/apart spacy-transformers spacy-alignments
	touch $@
