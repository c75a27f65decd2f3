"""Plants faults in the formulas, the marked cells and the package, and sees whether the notebooks catch each."""

import sys

from experiments.recording import load, record
from faults import in_formulas, in_package, in_program
from support.check import ledger
from support.formulas.text import BOOK
from support.notebooks import program


def main() -> bool:
    """Record the outcome, print it, and return whether every fault was caught."""
    with_formulas = [page for page in ledger.PAGES if in_formulas.faults(page)]
    with_program = [page for page in ledger.NOTEBOOKS if program.saved_code(page)]
    missed = []
    for name, plant_all, pages in [
        ("faults_text", in_formulas.plant_all, with_formulas),
        ("faults_program", in_program.plant_all, with_program),
    ]:
        record(name, plant_all, [{"page": page.relative_to(BOOK).as_posix()} for page in pages])
        outcome = load(name).set_index("page")
        print(outcome[["planted", "caught"]].to_string())
        missed += outcome.missed.sum()
    for fault in missed:
        print("Missed:", fault)

    in_package.check_places()
    names = (in_package.CONTROL, *in_package.FAULTS)
    record("faults", in_package.plant, [{"fault": name} for name in names])
    caught_by = load("faults").set_index("fault").caught_by
    print(caught_by.to_string())

    only_the_control_passes = list(caught_by.index[caught_by.isna()]) == [in_package.CONTROL]
    return only_the_control_passes and not missed


if __name__ == "__main__":
    sys.exit(not main())
