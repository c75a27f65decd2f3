"""How many false features a selection lists, and how many true ones, beside ipss with the lasso.

The peer comes from `pip install --no-deps ipss==1.1.13 xgboost-cpu`. The times need an idle machine.
"""

import warnings
from functools import partial
from importlib import import_module

import numpy as np

from gmlvq import StabilitySelection

from .designs import DESIGNS, SIZES, STRAINS, WITH_A_PEER, Drawn, planted
from .recording import Row, record
from .timing import fastest

SEEDS = range(1000, 1100)  # not those of the draws on which the rule was chosen
# Under strain, to save time. With fewer halves, luck reaches the quorum more easily.
FEW_SPLITS = 10
STRICT = 0.05  # a second bound, which the same fits answer too


def _judged(chosen: np.ndarray, is_useful: np.ndarray) -> Row:
    return {
        "false": np.sum(~is_useful[chosen]),
        "true": np.sum(is_useful[chosen]),
        "useful": is_useful.sum(),
    }


def ours(design: str, seed: int) -> Row:
    drawn = DESIGNS[design](seed)
    return _selected(
        StabilitySelection(class_weight=drawn.class_weight, random_state=seed), drawn
    )


def strained(design: str, P: int, seed: int) -> Row:
    selector = StabilitySelection(n_splits=FEW_SPLITS, random_state=seed)
    return _selected(selector, STRAINS[design](seed, P))


def _selected(selector: StabilitySelection, drawn: Drawn) -> Row:
    with warnings.catch_warnings(action="ignore"):
        selector.fit(drawn.X, drawn.y, drawn.groups)
    bounds = (
        selector.table_["bound"].reindex([f"x{n}" for n in range(drawn.X.shape[1])]).to_numpy()
    )
    strict = _judged(np.flatnonzero(bounds <= STRICT), drawn.is_useful)
    return _judged(selector.get_support(indices=True), drawn.is_useful) | {
        "false_strict": strict["false"],
        "true_strict": strict["true"],
    }


def speed(P: int, N: int) -> Row:
    X, y, *_ = planted(0, P=P, N=N, k=8, correlation=0.5, gap=3.5)
    (seconds,) = fastest(partial(StabilitySelection(random_state=0).fit, X, y))
    return {"seconds": seconds}


def peer(design: str, seed: int) -> Row:
    """Run ipss with its defaults, at the same bound."""
    ipss = import_module("ipss").ipss
    drawn = DESIGNS[design](seed)
    np.random.seed(seed)  # the only way to seed it
    with warnings.catch_warnings(action="ignore"):
        found = ipss(drawn.X, drawn.y, selector="l1", target_fp=1)
    return _judged(np.array(found["selected_features"], int), drawn.is_useful)


def tasks(designs: list[str]) -> list[Row]:
    return [{"design": design, "seed": seed} for seed in SEEDS for design in designs]


STRAINED = [task | {"P": P} for task in tasks(list(STRAINS)) for P in SIZES]

if __name__ == "__main__":
    sizes = [{"P": 300, "N": 130}, {"P": 100, "N": 20_000}]
    record("selection_speed", speed, sizes, n_jobs=1)
    record("selection", ours, tasks(list(DESIGNS)))
    record("selection_strained", strained, STRAINED)
    record("selection_ipss", peer, tasks(list(WITH_A_PEER)))
