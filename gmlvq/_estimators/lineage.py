"""Following the columns' names through the steps of a pipeline."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import _safe_indexing

from .header import Header


@dataclass(frozen=True)
class Lineage:
    """The columns at some point of a pipeline."""

    names: list[str]
    rejected: list[str] = field(default_factory=list)  # by a selector, in favour of these
    unnamed_by: str | None = None  # a step that did not name its output, so that the names are only positions


def flattened(steps: list[BaseEstimator | str | None]) -> list[BaseEstimator]:
    """Return the steps that act on a row to predict, which a resampler does not."""
    found = []
    for step in steps:
        if isinstance(step, Pipeline):
            found += flattened([part for _, part in step.steps])
        elif hasattr(step, "transform"):
            found.append(step)
    return found


def trace(steps: list[BaseEstimator], last: Header) -> Lineage:
    """Return the columns that leave the steps, and that the model at their end took in with this header."""
    headers = [*map(_header_of, steps), last]
    lineage = Lineage(headers[0].titles)
    for step, following in zip(steps, headers[1:], strict=True):
        lineage = _through(step, lineage, following)
    return lineage


def _header_of(step: BaseEstimator) -> Header:
    names = getattr(step, "feature_names_in_", None)
    return Header(getattr(step, "n_features_in_", 0), None if names is None else list(names))


def _through(step: BaseEstimator, before: Lineage, following: Header) -> Lineage:
    names = following.names or _names_out(step, before.names)
    if names is None:
        return _unnamed(step, before, following)
    rejected = list(_rejected(step, before.names))
    if set(names) <= set(before.names):  # what was rejected earlier still competed with these
        rejected += before.rejected
    return replace(before, names=names, rejected=rejected)


def _names_out(step: BaseEstimator, names: list[str]) -> list[str] | None:
    try:
        return [str(name) for name in step.get_feature_names_out(names or None)]
    except AttributeError:  # of the step, or of a part of it
        return None


def _unnamed(step: BaseEstimator, before: Lineage, following: Header) -> Lineage:
    """Number the columns. They are called x0, x1, … only if those can be the table's own."""
    kind = type(step).__name__
    names = following.titles
    if before.rejected or len(before.names) not in (0, len(names)):
        names = [f"{kind.lower()}{i}" for i in range(len(names))]
    return Lineage(names, unnamed_by=kind)


def _rejected(step: BaseEstimator, names: list[str]) -> Iterator[str]:
    if isinstance(step, SelectorMixin):
        yield from (name for name, is_kept in zip(names, step.get_support(), strict=False) if not is_kept)
    for title, branch, given in _branches(step, names):
        prefix = f"{title}__" if step.verbose_feature_names_out else ""
        lineage = Lineage(given)
        for part in flattened([branch]):
            lineage = _through(part, lineage, Header(0))
        yield from (prefix + name for name in lineage.rejected)


def _branches(step: BaseEstimator, names: list[str]) -> Iterator[tuple[str, BaseEstimator, list[str]]]:
    """Yield the parts of a step that work side by side, each with its title and the columns that it is given."""
    if isinstance(step, FeatureUnion):
        yield from ((title, branch, names) for title, branch in step.transformer_list)
    if isinstance(step, ColumnTransformer):
        for title, branch, columns in step.transformers_:
            given = _safe_indexing(pd.DataFrame(columns=names), columns, axis=1)
            if isinstance(given, pd.DataFrame) and len(given.columns):
                yield title, branch, list(given.columns)
