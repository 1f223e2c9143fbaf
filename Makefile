PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint check-install

demo: .venv/.demo
	$(BIN)/python -m spacy project run all
	$(BIN)/spacy-lbag annotate xx_lbag_parser assets/sample/demo.txt

test: lint
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# FROM is wheel, sdist or git.
FROM ?= wheel
check-install: .venv/.test
	$(BIN)/python -m scripts.check_install $(FROM)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: setup.cfg ready/pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) torch --editable '.[project]' ./ready
	touch $@

.venv/.test: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) torch --editable '.[project,wikipedia,test]'
# Off the path, since it slows the start of every process. One test puts it there.
	$(INSTALL) --no-deps --upgrade --target .venv/apart spacy-transformers spacy-alignments
	touch $@
