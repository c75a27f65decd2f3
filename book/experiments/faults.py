"""Plants faults one at a time, in the book's formulas and in the package, and sees whether the notebooks catch each."""

import sys

from support import ledger

from . import package_faults, text_faults
from .recording import load, record


def main() -> bool:
    """Record the outcome, print it, and return whether every fault was caught."""
    pages = [{"page": page.name} for page in ledger.PAGES if text_faults.faults(page)]
    record("faults_text", text_faults.plant_all, pages)
    in_text = load("faults_text").set_index("page")
    print(in_text[["formulas", "planted", "caught"]].to_string())
    for missed in in_text.missed.sum():
        print("Missed:", missed)

    package_faults.check_places()
    names = (package_faults.CONTROL, *package_faults.FAULTS)
    record("faults", package_faults.plant, [{"fault": name} for name in names])
    caught_by = load("faults").set_index("fault").caught_by
    print(caught_by.to_string())

    only_the_control_passes = list(caught_by.index[caught_by.isna()]) == [
        package_faults.CONTROL
    ]
    return only_the_control_passes and not in_text.missed.sum()


if __name__ == "__main__":
    sys.exit(not main())
