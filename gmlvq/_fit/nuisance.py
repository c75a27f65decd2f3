"""Learning the directions in which a site, a batch or a covariate moves the rows. Chapter 11 derives this."""

from dataclasses import replace

import numpy as np
from scipy.linalg import orth

from .._core import Array
from .._core.memory import require_memory
from .._core.table import Table, sums_by
from .columns import Columns
from .settings import Data, Nuisance, Settings

_ROUNDING = 1e-8
_LEAST_ROWS = 10  # rows' worth of a nuisance's variance must lie within the classes,
_LEAST_SHARE = 0.2  # or in a small table this share of it
_CONFOUNDED = 0.1  # the share of a nuisance that the class explains, from which on a fit may warn
_TOLERABLE = 0.2  # at which a dense model on planted data loses two or three points
_CHEAP = 0.1  # so many directions for each column can be ignored without asking whether they are real


def within_classes(values: Array, rows: Table) -> Array:
    """Subtract each row's class mean, and scale it so that sums of squares are weighted."""
    weights = np.bincount(rows.y, rows.weight)
    means = sums_by(rows.y, len(weights), values, rows.weight) / np.where(weights > 0, weights, 1)[:, None]
    return (values - means[rows.y]) * np.sqrt(rows.weight / weights.sum())[:, None]


def effects_on(rows: Table, design: Array) -> Array:
    """Return how far each column of the design moves the rows, when the class is held fixed."""
    within = within_classes(design, rows)
    sizes = np.linalg.norm(within, axis=0)
    sizes[sizes <= _ROUNDING * np.abs(design).max(axis=0)] = np.inf  # a constant has no effect
    effects = np.linalg.pinv(within / sizes, rtol=_ROUNDING) @ within_classes(rows.X, rows)
    effects[np.abs(effects) < _ROUNDING] = 0  # or rounding errors would count as a direction
    return effects / sizes[:, None]


def learn_directions(data: Data, columns: Columns) -> Array | None:
    """Return the directions to ignore, as rows in the user's units, if the data have a nuisance."""
    table = data.table
    nuisance = data.nuisance
    if nuisance is None:
        return None
    assert isinstance(table, Table)
    require_memory(4 * table.X.size, "Learning the nuisance's directions", "Learn them on a sample, for ignore=.")
    refuse_confounded(table, nuisance)
    known = table[nuisance.is_known]
    rows = replace(known, X=columns.standardised(known.X))
    design = nuisance.design[nuisance.is_known]

    effects = effects_on(rows, design)
    effects = effects[effects.any(axis=1)]
    is_dear = len(effects) > _CHEAP * np.count_nonzero(columns.std)
    if is_dear:
        effects = _beyond_chance(effects, rows, design)
    return effects * columns.std


def _confounding(table: Table, nuisance: Nuisance) -> tuple[float, str]:
    """Return the greatest share of any combination of the nuisances that the class explains, and its main part."""
    rows = table[nuisance.is_known]
    design = nuisance.design[nuisance.is_known]
    varies = np.flatnonzero(np.ptp(design, axis=0))
    if not len(varies):
        return 0.0, nuisance.titles[0]

    as_one_class = replace(rows, y=np.zeros_like(rows.y))
    scores = design[:, varies] / np.linalg.norm(within_classes(design[:, varies], as_one_class), axis=0)
    _, sigma, axes = np.linalg.svd(within_classes(scores, as_one_class), full_matrices=False)
    whitening = axes[sigma > _ROUNDING].T / sigma[sigma > _ROUNDING]
    _, unexplained, combinations = np.linalg.svd(within_classes(scores, rows) @ whitening, full_matrices=False)
    main_part = varies[np.abs(whitening @ combinations[-1]).argmax()]
    return float(1 - unexplained[-1] ** 2), nuisance.titles[main_part]


def refuse_confounded(table: Table, nuisance: Nuisance) -> None:
    if not nuisance.is_known.any():
        raise ValueError("The nuisance has a gap in every usable row, so its effect cannot be learned.")
    share, title = _confounding(table, nuisance)
    if 1 - share < min(_LEAST_ROWS / nuisance.is_known.sum(), _LEAST_SHARE):
        raise ValueError(
            f"The nuisance {title!r} cannot be told from the class, which explains {share:.0%} of it, or of some of "
            "its categories. So no analysis can say which of the two moves the columns, and ignoring one would remove "
            "the other. It takes rows that share the nuisance and differ in class, such as cases and controls from "
            "the same site."
        )


def rough_directions(data: Data, settings: Settings, columns: Columns) -> str | None:
    """Each column adds an error to the learned direction, and under confounding a dense model reads them all."""
    reads_few = settings.is_sparse or (settings.has_noise and not settings.metric.is_local)
    if data.nuisance is None or reads_few:
        return None
    assert isinstance(data.table, Table)
    share, title = _confounding(data.table, data.nuisance)
    n_columns = np.count_nonzero(columns.std)
    n_telling_rows = (1 - share) * data.nuisance.is_known.sum()
    if share < _CONFOUNDED or share * n_columns < _TOLERABLE * n_telling_rows:
        return None
    return (
        f"The nuisance {title!r} goes with the class, and the samples are too few to learn its effect on {n_columns} "
        'features well, so much of it may stay in the model. GMLVQ with penalty="auto" or "sparse" suffers far less.'
    )


def _beyond_chance(effects: Array, rows: Table, design: Array) -> Array:
    """Keep the combinations of the effects that correlate with the columns more than luck would let them.

    Each direction costs the model a dimension, and twenty batches may all move the rows along one.
    """
    residuals = within_classes(rows.X, rows)
    n_free = len(rows.y) - len(np.unique(rows.y))
    a = np.count_nonzero(residuals.any(axis=0)) / max(n_free, 1)
    b = len(effects) / max(n_free, 1)
    if a + b > 0.5:  # too few rows to tell
        return effects

    within = within_classes(design, rows)
    of_nuisance = orth(within / np.maximum(np.linalg.norm(within, axis=0), _ROUNDING), _ROUNDING)
    combinations, correlations, _ = np.linalg.svd(of_nuisance.T @ orth(residuals, _ROUNDING), full_matrices=False)
    by_luck = np.sqrt(a * (1 - b)) + np.sqrt(b * (1 - a))  # the greatest canonical correlation of large random tables
    is_real = correlations > by_luck
    if is_real.sum() == len(effects):
        return effects
    return (of_nuisance @ combinations[:, is_real]).T @ residuals
