"""Each chapter, changed as it invites its reader to, and in every seed, γ and number of prototypes."""

import shutil

import pytest

from reader import hands

pytestmark = pytest.mark.reader


@pytest.mark.parametrize("path", hands.CHAPTERS, ids=lambda path: path.stem)
def test_a_changed_chapter_runs_on_and_shows_the_change(path, tmp_path):
    notebook = hands.read(path)
    originals = {i: cell.source for i, cell in hands.open_cells(notebook).items()}
    turned = {i: hands.with_every_knob_turned(source) for i, source in originals.items()}
    knobs = {i: source for i, source in turned.items() if source != originals[i]}
    # From the last cell to the first, so that running on undoes the experiment before.
    experiments = [{cell: source} for cell, source in sorted(hands.invited(notebook), reverse=True)]

    with hands.in_hand(notebook, tmp_path) as run_from:
        run_from(0)
        before = hands.shown(notebook)
        for changes in [*experiments, *filter(None, [knobs])]:
            for i, source in (originals | changes).items():
                notebook.cells[i].source = source
            shutil.rmtree(tmp_path / "results", ignore_errors=True)  # or a new folder's name would be a change
            run_from(0 if changes is knobs else min(changes))
            assert hands.shown(notebook) != before, changes
