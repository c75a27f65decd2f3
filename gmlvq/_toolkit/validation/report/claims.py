"""The report's sections on what may be claimed: the selected features, and what is left of a nuisance."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from ...._estimators.pipelines import unwrap
from ...numbers import fixed, percent
from ...selection.estimator import StabilitySelection
from ...selection.tables import bound_in_words
from ..findings import Findings
from ..study import Study
from .markup import glossary, heading, paragraph, table

_MOST_LISTED = 50


def sections(result: Findings, study: Study) -> Iterator[str]:
    if result.nuisance is not None:
        yield from _nuisance(result.nuisance, study)
    for step in unwrap(result.estimator).before:
        if isinstance(step, StabilitySelection):
            yield from _selection(step, study)


def nuisance_table(nuisance: pd.DataFrame) -> str:
    written = nuisance.drop(columns="kind").map(partial(fixed, decimals=2))
    cells = {
        "read as": nuisance["kind"],
        "in the columns": written["in_columns"],
        "in the model's view": written["in_view"] + "\n" + written["low"] + " to " + written["high"],
    }
    return table(pd.DataFrame(cells))


def _nuisance(nuisance: pd.DataFrame, study: Study) -> Iterator[str]:
    yield heading("What should not matter")
    yield paragraph(
        "A nuisance is something like a site or an age, which should have no part in the answers.",
        "" if study.is_external else "Each fold's model learned from its training rows how to ignore these.",
        "To see how much of it the model sees, each held-out row's value was guessed from the nearest other held-out",
        "row of its class. A score of 0 is no better than guessing from any row of that class, and 1 is perfect.",
        "A faint trace can escape this probe.",
        "A dash means that no rows held out together differed in it." if nuisance["in_view"].isna().any() else "",
    )
    yield nuisance_table(nuisance)
    yield glossary(
        {
            "In the columns": "the nearest row by all the standardised columns that the model is given.",
            "In the model's view": "the nearest row by the model's own distance, with a rough 95% interval.",
        }
    )


def _selection(selector: StabilitySelection, study: Study) -> Iterator[str]:
    selected = selector.table_[selector.table_["selected"]].head(_MOST_LISTED)
    cells = {
        "frequency": selected["frequency"].map(percent),
        "bound": selected["bound"].map(bound_in_words),
        "AUC alone": selected["auc"].map(partial(fixed, decimals=2)) + "\n" + selected["direction"].fillna(""),
    }
    yield heading("The selected features")
    yield paragraph(
        selector.summary_,
        "A feature is false if it tells nothing beyond the other proposed ones with which it correlates.",
        "" if study.is_external else "This is the list from all rows. For the figures above, each fold made its own.",
    )
    yield table(pd.DataFrame(cells))
    yield glossary(
        {
            "Frequency": "how often one random half of the rows proposed the feature, and the other half confirmed it.",
            "Bound": "the expected number of false entries that one must accept, at most, to have it on the list.",
            "AUC alone": "how well it sets that class apart by itself; 0.5 is not at all, and 1 is perfectly.",
        }
    )
    for members in selector.near_copies_.query("n_selected > 0")["features"]:  # the summary has named the others
        yield paragraph(f"These are near-copies, and one may stand in for another: {', '.join(members)}.")
