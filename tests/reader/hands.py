"""A chapter in a reader's hands: one kernel, in which cells are changed and run again."""

import re
from contextlib import contextmanager
from typing import NamedTuple

import nbformat

from support.check.claims import STRICT
from support.formulas.text import BOOK
from support.notebooks import cells, running

#: The pages that teach: not the front page, and not the reference.
CHAPTERS = [path for path in sorted(BOOK.glob("[0-9a]*.ipynb")) if not path.name.startswith("00")]
_INVITATION = re.compile(r"^\d\. Change `(.+?)` to `(.+?)`\.", re.M)
#: What a reader may change anywhere, and how we do.
KNOBS = [
    (r"(seed=|random_state=|default_rng\()(\d+)", lambda found: f"{found[1]}{int(found[2]) + 7}"),
    (r"(gamma ?= ?)(\d+|None)\b", lambda found: f"{found[1]}{4 if found[2] == 'None' else 2 * int(found[2])}"),
    (r"(prototypes_per_class=)(\d+)", lambda found: f"{found[1]}{int(found[2]) + 1}"),
]


class Experiment(NamedTuple):
    cell: int
    source: str


def read(path):
    return nbformat.read(path, as_version=4)


def open_cells(notebook):
    return {i: cell for i, cell in enumerate(notebook.cells) if cells.is_open_code(cell)}


def invited(notebook):
    """Return the experiments under "Try it". Each must name text that stands once in the open cells."""
    (section,) = (cell.source for cell in notebook.cells if cell.source.startswith("## Try it"))
    experiments = []
    for old, new in _INVITATION.findall(section):
        places = [i for i, cell in open_cells(notebook).items() for _ in range(cell.source.count(old))]
        assert len(places) == 1, f"{old} stands in the open cells {places}"
        experiments.append(Experiment(places[0], notebook.cells[places[0]].source.replace(old, new)))
    return experiments


def with_every_knob_turned(source):
    for pattern, turn in KNOBS:
        source = re.sub(pattern, turn, source)
    return source


@contextmanager
def in_hand(notebook, folder):
    """Yield a function that runs on from a cell, as for a reader: a false claim does not raise."""
    environment = running.unattended() | {STRICT: ""}
    with running.kernel_for(notebook, folder if cells.runs_alone(notebook) else BOOK, environment) as run_from:
        yield run_from


def shown(notebook, start=0):
    """Return all that a reader sees of the results, from a cell on."""
    return [
        output.get("data", {}).get("image/png") or _without_widget(output)
        for cell in notebook.cells[start:]
        for output in [*cell.get("outputs", []), *cell.metadata.get("user_expressions", [])]
    ]


def _without_widget(output):
    data = output.get("data") or output.get("result", {}).get("data") or {"text/plain": output["text"]}
    return data.get("text/html") or data.get("text/markdown") or data["text/plain"]
