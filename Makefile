PYTHON ?= python3
# The notebooks' kernels are found on the PATH.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# pip compiles no module in advance, so Python must keep those that it compiles.
unexport PYTHONDONTWRITEBYTECODE
READY := .venv/.ready

.PHONY: book pdf test lab refresh lint reader-test browser-test faults

book: $(READY)
	.venv/bin/jupyter-book build . --all --warningiserror --keep-going

pdf: book
	.venv/bin/python book/pdf.py

test: $(READY)
	.venv/bin/pytest --nbval -n 2 --dist loadfile

lab: $(READY)
	.venv/bin/jupyter lab book

refresh: $(READY)
	.venv/bin/python book/refresh.py $(NOTEBOOKS)

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

reader-test: $(READY)
	.venv/bin/pytest -m reader -n 2 tests/reader

browser-test: $(READY)
	.venv/bin/pytest -m browser -n 2 --dist loadfile --no-loadscope-reorder tests/browser

faults: $(READY)
	PYTHONPATH=$(CURDIR)/book:$(CURDIR)/tests .venv/bin/python -m faults.run

IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'

# An environment that an older Python made, or that was left half made, is made anew.
$(READY): requirements.txt book/requirements.txt pyproject.toml
	@{ .venv/bin/python $(IS_RECENT) && test -x .venv/bin/pip; } 2>/dev/null || rm -rf .venv
	@test -d .venv || $(PYTHON) $(IS_RECENT) || \
		{ echo "gmlvq needs Python 3.11 or later, which $(PYTHON) is not. Name one: make PYTHON=python3.12" >&2; exit 1; }
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --no-compile -r requirements.txt
	touch $@
