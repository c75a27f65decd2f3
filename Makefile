PYTHON ?= python3
# The notebooks' kernels are found on the PATH.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
READY := .venv/.ready

.PHONY: book test lab refresh lint browser-test faults

book: $(READY)
	.venv/bin/jupyter-book build . --all --warningiserror --keep-going

test: $(READY)
	.venv/bin/pytest --nbval -n 2 --dist loadfile

lab: $(READY)
	.venv/bin/jupyter lab book

refresh: $(READY)
	.venv/bin/python book/support/refresh.py $(NOTEBOOKS)

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

browser-test: $(READY)
	.venv/bin/pytest -m browser tests/test_browser.py

faults: $(READY)
	cd book && ../.venv/bin/python -m experiments.faults

$(READY): requirements.txt pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install -r requirements.txt
	touch $@
