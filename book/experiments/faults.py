"""Plants faults in the formulas, the marked cells and the package, and sees whether the notebooks catch each."""

import sys

from support import ledger, program

from . import package_faults, program_faults, text_faults
from .recording import load, record


def main() -> bool:
    """Record the outcome, print it, and return whether every fault was caught."""
    with_formulas = [page for page in ledger.PAGES if text_faults.faults(page)]
    notebooks = (page for page in ledger.PAGES if page.suffix == ".ipynb")
    with_program = [page for page in notebooks if program.saved_code(page)]
    missed = []
    for name, plant_all, pages in [
        ("faults_text", text_faults.plant_all, with_formulas),
        ("faults_program", program_faults.plant_all, with_program),
    ]:
        record(name, plant_all, [{"page": page.name} for page in pages])
        outcome = load(name).set_index("page")
        print(outcome[["planted", "caught"]].to_string())
        missed += outcome.missed.sum()
    for fault in missed:
        print("Missed:", fault)

    package_faults.check_places()
    names = (package_faults.CONTROL, *package_faults.FAULTS)
    record("faults", package_faults.plant, [{"fault": name} for name in names])
    caught_by = load("faults").set_index("fault").caught_by
    print(caught_by.to_string())

    only_the_control_passes = list(caught_by.index[caught_by.isna()]) == [
        package_faults.CONTROL
    ]
    return only_the_control_passes and not missed


if __name__ == "__main__":
    sys.exit(not main())
