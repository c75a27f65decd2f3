"""The report's first sections: the cautions, and what was done with which data."""

from collections.abc import Iterator

import pandas as pd

from ...._estimators.pipelines import unwrap
from ...numbers import counted, percent
from ..findings import Findings
from ..methods import methods
from ..study import Study, spelled_out
from .markup import caution, glossary, heading, paragraph, table


def sections(result: Findings, study: Study) -> Iterator[str]:
    yield from cautions(result)
    yield _in_short(result)
    yield from _data(result, study)
    yield from _splits(study)
    yield from _settings(result, study)
    yield heading("Methods")
    yield paragraph(methods(study, result.estimator))


def cautions(result: Findings) -> Iterator[str]:
    return map(caution, result.cautions)


def _in_short(result: Findings) -> str:
    balanced = result.summary.loc["balanced_accuracy"]
    value, low, high, chance = (percent(balanced[name]) for name in ("mean", "low", "high", "chance"))
    return paragraph(
        f"In short: on rows held out from its training, the model recognised {value} of each class on average",
        f"(95% interval {low} to {high}), where guessing gets {chance}.",
    )


def _data(result: Findings, study: Study) -> Iterator[str]:
    data = study.data
    facts = {"Rows": f"{data.n_rows:,}", "Columns": f"{data.n_columns:,}", "Gaps": "none"}
    if data.n_left_out:
        facts["Rows"] += f", and {data.n_left_out:,} more with no measurement at all, which were left out"
    if data.n_rows_with_gaps:
        facts["Gaps"] = f"{data.gaps_in_words} of all values, in {counted(data.n_rows_with_gaps, 'row')}"
    if data.n_groups:
        facts["Groups"] = f"{data.n_groups:,}; the rows of a group are not taken to be independent"
    if result.positive is not None:
        by_default = "" if study.is_positive_certain else ", only because it sorts last (choose with positive=)"
        facts["Positive class"] = f"“{result.positive}”{by_default}"

    sizes = data.class_sizes.rename_axis("class")
    yield heading("Data")
    yield glossary(facts)
    yield paragraph("Each class has this number of rows, and this share of all.")
    yield table(pd.DataFrame({"rows": sizes.map("{:,}".format), "share": (sizes / data.n_rows).map(percent)}))


def _splits(study: Study) -> Iterator[str]:
    yield heading("Splits")
    if study.is_external:
        yield paragraph(
            "None. The model came fitted, and these rows are taken to be an external cohort, so they are called held",
            "out below. The software cannot verify that none of them was among the training rows.",
        )
        return
    n_training = _span([len(split.train) for split in study.splits])
    n_test = _span([len(split.test) for split in study.splits])
    yield paragraph(
        f"The rows were split by {study.scheme}, which makes {counted(len(study.splits), 'fold')}.",
        f"In each fold a new model was trained on {n_training} rows, and then predicted {n_test} others,",
        "which are called held out. A last model was trained on all rows.",
    )


def _span(sizes: list[int]) -> str:
    if min(sizes) == max(sizes):
        return f"{sizes[0]:,}"
    return f"{min(sizes):,} to {max(sizes):,}"


def _settings(result: Findings, study: Study) -> Iterator[str]:
    ours = unwrap(result.estimator).estimator
    parameters = (f"{name}={_short(value)}" for name, value in ours.get_params().items())
    facts = {
        "Estimator": spelled_out(result.estimator),
        f"All settings of the {type(ours).__name__}": ", ".join(parameters),
    }
    if hasattr(result.estimator, "choice_"):
        facts["The search"] = f"{result.estimator.choice_} Each fold made its own choice."
    elif hasattr(result.estimator, "best_params_"):
        facts["The search chose"] = ", ".join(
            f"{name}={value!r}" for name, value in result.estimator.best_params_.items()
        )
    facts |= {f"Baseline “{name}”": call for name, call in study.baselines.items()}
    facts["Versions"] = study.software
    yield heading("Settings")
    yield glossary(facts)


def _short(value: object) -> str:
    return f"array of shape {value.shape}" if getattr(value, "ndim", 0) > 1 else repr(value)  # type: ignore[attr-defined]
