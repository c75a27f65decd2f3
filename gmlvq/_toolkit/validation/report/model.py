"""The report's sections on what the model has learned."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .... import plots
from ...._estimators.explain import plain
from ...._estimators.pipelines import Unwrapped, unwrap
from ....penalties import Sparse
from ....plots import draw_plane, leading
from ...numbers import counted, fixed, percent
from ..cautions import beats_chance
from ..findings import Findings, present
from ..lineage import is_one_of_several, rejected_by
from ..study import Study
from .figures import figure
from .markup import caution, glossary, heading, paragraph, side_by_side, table

_TOP = 12  # features, in a figure or among the prototypes
_MOST_LISTED = 50
_MOST_CLASSES = 12


def sections(result: Findings, study: Study) -> Iterator[str]:
    yield from _rows(result, study)
    yield from _relevances(result, study)
    yield from _prototypes(result, study)
    if not unwrap(result.estimator).model.metric.is_diagonal:
        yield from _matrix(result, study)


def _has_spread(study: Study) -> bool:
    return len(study.splits) > 1


def _bars(study: Study) -> str:
    return "Error bars are one standard deviation between folds." if _has_spread(study) else ""


def _some(n_shown: int, n_all: int) -> str:
    return f"Only the {n_shown} most relevant of the {n_all:,} features are shown." if n_shown < n_all else ""


def _rows(result: Findings, study: Study) -> Iterator[str]:
    model = unwrap(result.estimator).model
    is_training = not study.is_external
    n_drawn = len(study.plane)
    sample = f"A sample of {n_drawn:,} rows is drawn." if n_drawn < study.data.n_rows else ""
    flattery = "The model was fitted to these very rows, so this flatters it: even pure noise can look well separated."
    subject = "its own class" if result.positive is None else f"“{result.positive}”"

    def draw(ax: Axes) -> None:
        draw_plane(ax, model, study.plane, study.plane_truth, study.plane_predicted, is_training)
        ax.set_xlabel(ax.get_xlabel().replace("axis of Λ", "direction"))
        ax.set_ylabel(ax.get_ylabel().replace("axis of Λ", "direction"))

    plane = figure(
        draw,
        "Training rows" if is_training else "The cohort's rows",
        "Each mark is a row, in the two directions to which the final model gives the most weight. Stars are the",
        "prototypes, made-up rows that stand for their classes. The shading is the nearest one's class, and rings",
        "mark the rows for which that is wrong.",
        flattery if is_training else "",
        sample,
    )
    scores = figure(
        partial(plots.held_out_scores, result),
        "Held-out rows",
        f"Each mark is a row, listed under its true class, at the probability of {subject} that it got from models",
        "which had not seen it. This is the fair picture of how well the classes are told apart.",
        "" if result.positive is None else "The dotted line is at one half.",
        sample,
        height=max(3.3, 1 + 0.3 * len(model.classes)),
    )
    yield heading("The rows, as the model sees them")
    yield side_by_side([plane, scores])


def relevance_table(result: Findings, study: Study, top: int) -> str:
    shown = result.relevances.head(top)
    decimals = 1 if shown["mean"].max() >= 0.03 else max(1 - int(np.floor(np.log10(100 * shown["mean"].max()))), 2)
    cells = pd.DataFrame({"relevance": shown["mean"].map(partial(percent, decimals=decimals))})
    if _has_spread(study):
        cells["relevance"] += " ± " + (100 * shown["std"]).map(partial(fixed, decimals=decimals))
    cells["rank"] = shown["rank"].map("{:,}".format)
    if _has_spread(study):
        best = np.minimum(np.floor(shown["rank_5%"]), shown["rank"]).map("{:,.0f}".format)
        worst = np.ceil(shown["rank_95%"]).map("{:,.0f}".format)
        cells["range of ranks"] = best + " to " + worst
    return table(cells.rename_axis("feature"))


def _relevances(result: Findings, study: Study) -> Iterator[str]:
    found = unwrap(result.estimator)
    n_features = len(result.relevances)
    yield heading("Relevances")
    if not found.model.metric.is_learned:
        yield paragraph("This model gives every feature the same weight, so it has no relevances to report.")
        return
    if not beats_chance(result.summary, result.permutation_p, study.n_permutations).any():
        yield caution("The model does not beat chance, so this section and those after it mean nothing.")
    yield paragraph(
        "The model measures how far a row is from each prototype, and learns how much each feature counts in that",
        "distance. A feature's relevance is its share of the total weight. It tells what this model uses: not that",
        "the feature is needed, nor that it differs between the classes by itself, nor that it is a cause.",
        "Features that are nearly copies share their weight, and a useless one can get some by chance.",
        "These are of the first of the calibrator's models." if is_one_of_several(found) else "",
    )
    if isinstance(found.estimator.penalty_, Sparse):
        yield paragraph(_on_the_kept_features(found, study))
    else:
        yield paragraph(
            "This model puts no price on a feature, so a useless one can outrank a useful one, time after time.",
            'To rank the features, fit one with penalty="auto" or "sparse".',
        )
    height = 1 + 0.3 * min(n_features, _TOP)
    caption = ["A longer bar is more weight.", _bars(study), _some(_TOP, n_features)]
    yield side_by_side([figure(partial(plots.relevances, result, top=_TOP), "Relevances", *caption, height=height)])

    yield relevance_table(result, study, _MOST_LISTED)
    entries = {"Relevance": "the feature's share of the weight.", "Rank": "its place by relevance; 1 is the highest."}
    if _has_spread(study):
        entries["Relevance"] += " It is the mean over the folds, ± their standard deviation in percentage points."
        entries["Range of ranks"] = (
            "where it stood in nine folds of ten. The folds share most of their rows, so a new study would vary more."
        )
        if rejected_by(found):
            entries["Range of ranks"] += " In a fold that did not select it, it has the middle rank of all left out."
        entries["Stability"] = (
            f"two folds' rankings have a mean rank correlation of {fixed(result.stability, 2)}. One is full agreement, "
            "but for the same reason even noise gives a high value."
        )
    yield glossary(entries)
    if n_features > _MOST_LISTED:
        yield paragraph(_some(_MOST_LISTED, n_features), "The result's table “relevances” has them all.")


def _on_the_kept_features(found: Unwrapped, study: Study) -> str:
    n_kept = int(np.count_nonzero(found.model.relevances))
    names = [found.names[i] for i in leading(found.model.relevances, min(n_kept, _MOST_LISTED))]
    more = ", …" if n_kept > len(names) else ""
    in_folds = "" if study.is_external else " Each fold kept its own features, so the means below can include others."
    return (
        f"The final model gives weight to {n_kept:,} of the {counted(len(found.names), 'feature')}, the most "
        f"relevant first: {', '.join(names)}{more}. Some with little relevance may be there by chance.{in_folds}"
    )


def _prototypes(result: Findings, study: Study) -> Iterator[str]:
    model = unwrap(result.estimator).model
    names = result.prototypes.columns
    shown = result.relevances.index.intersection(names, sort=False)[:_TOP]
    height = 1.1 + len(shown) * min(0.22 + 0.05 * len(model.prototypes), 0.5)

    yield heading("Prototypes")
    yield paragraph(
        "A prototype is a made-up row that stands for its class, and a row is judged by which one is nearest.",
        "Training moves prototypes to where they separate the classes best, which need not be at the class means.",
        "So read from them in which direction the classes differ, and from the class means by how much.",
        _some(len(shown), len(names)),
    )
    caption = ["Marks are the prototypes, and upright strokes the class means. Zero is the mean of the training rows."]
    draw = partial(plots.prototypes, result, top=_TOP)
    yield side_by_side([figure(draw, "Prototypes and class means", *caption, _bars(study), height=height)])

    spread = ", as the mean over the folds ± their standard deviation" if _has_spread(study) else ""
    yield paragraph(f"The tables give each class's mean, and beside it each prototype{spread}, in the model's units.")
    resolution = pd.Series(model.standardizer.std / 50, names)[shown]
    for label in model.classes[:_MOST_CLASSES]:
        yield heading(f"Class “{label}”", 3)
        yield table(_prototype_cells(result, label, resolution))
    if len(model.classes) > _MOST_CLASSES:
        yield paragraph(f"Only {_MOST_CLASSES} classes are shown. The result's table “prototypes” has them all.")


def _prototype_cells(result: Findings, label: object, resolution: pd.Series) -> pd.DataFrame:
    def written(values: pd.Series) -> pd.Series:
        return values[resolution.index].combine(resolution, plain).astype(str)

    class_means = present(result.class_means)
    cells = {"class mean": written(class_means.iloc[class_means.index.get_loc(label)])}
    places = np.flatnonzero(result.prototypes.index == label)
    for number, j in enumerate(places, start=1):
        value = written(result.prototypes.iloc[j])
        spread = result.prototypes_std.iloc[j][resolution.index]
        title = f"prototype {number}" if len(places) > 1 else "prototype"
        cells[title] = value.where(spread.isna(), value + "\n± " + written(spread))
    return pd.DataFrame(cells).rename_axis("feature")


def _matrix(result: Findings, study: Study) -> Iterator[str]:
    names = list(result.relevance_matrix.index[np.sort(leading(np.diag(result.relevance_matrix), _TOP))])
    numbers = [str(number) for number in range(1, len(names) + 1)]

    def draw(ax: Axes) -> None:
        plots.relevance_matrix(result, ax, top=_TOP)
        ax.set_xticks(range(len(names)), numbers, rotation=0)
        ax.set_yticks(range(len(names)), numbers)
        ax.set(ylabel="", aspect="auto")  # at a fixed aspect the layout would cut the colour bar's label off

    matrix = figure(
        draw,
        "The relevance matrix Λ",
        "Its diagonal holds the relevances. Elsewhere, red means that the model attends to the sum of two features,",
        "and blue to their difference.",
        _some(len(names), result.prototypes.shape[1]),
        "They are:",
        "; ".join(f"{number}, {name}" for number, name in zip(numbers, names, strict=True)) + ".",
    )
    spectrum = figure(
        partial(plots.eigenvalues, result, top=_TOP),
        "Its eigenvalues",
        "Each is the share of the weight in one direction, that is, one combination of the features. If the first",
        "two dominate, the picture of the rows above shows most of what the model sees.",
        _bars(study),
    )
    yield heading("Features in combination")
    if unwrap(result.estimator).model.metric.is_local:
        yield paragraph("This model has several such matrices, of which the relevances and these figures are the mean.")
    yield side_by_side([matrix, spectrum])
