"""How many false columns a selection lists, and how many true ones, beside ipss with the lasso.

The peer comes from `pip install --no-deps ipss==1.1.13 xgboost-cpu`. The times need an idle machine.
"""

import warnings
from functools import partial
from importlib import import_module

import numpy as np

from gmlvq import StabilitySelection

from .designs import DESIGNS, WITH_A_PEER, planted
from .recording import Row, record
from .timing import fastest

SEEDS = range(1000, 1050)  # not those of the draws on which the rule was chosen
PEER_SEEDS = range(1000, 1100)
STRICT = 0.05  # a second bound, which the same fits answer too


def _judged(chosen: np.ndarray, is_useful: np.ndarray) -> Row:
    return {
        "false": np.sum(~is_useful[chosen]),
        "true": np.sum(is_useful[chosen]),
        "useful": is_useful.sum(),
    }


def ours(design: str, seed: int) -> Row:
    drawn = DESIGNS[design](seed)
    selector = StabilitySelection(class_weight=drawn.class_weight, random_state=seed)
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


def tasks(designs: list[str], seeds: range = SEEDS) -> list[Row]:
    return [{"design": design, "seed": seed} for seed in seeds for design in designs]


if __name__ == "__main__":
    sizes = [{"P": 300, "N": 130}, {"P": 100, "N": 20_000}]
    record("selection_speed", speed, sizes, n_jobs=1)
    record("selection", ours, tasks(list(DESIGNS)))
    record("selection_ipss", peer, tasks(list(WITH_A_PEER), PEER_SEEDS))
