"""How many false columns a selection lists, and how many true ones, beside ipss with the lasso.

The peer comes from `pip install --no-deps ipss==1.1.13 xgboost-cpu`. The times need an idle machine.
"""

import warnings

import numpy as np

from .designs import DESIGNS, WITH_A_PEER
from .recording import Row, record

SEEDS = range(1000, 1100)  # not those of the draws on which the rule was chosen


def _judged(chosen: np.ndarray, is_useful: np.ndarray) -> Row:
    return {"false": np.sum(~is_useful[chosen]), "true": np.sum(is_useful[chosen]), "useful": is_useful.sum()}


def peer(design: str, seed: int) -> Row:
    """Run ipss with its defaults, at the same bound."""
    from ipss import ipss

    drawn = DESIGNS[design](seed)
    np.random.seed(seed)  # the only way to seed it
    with warnings.catch_warnings(action="ignore"):
        found = ipss(drawn.X, drawn.y, selector="l1", target_fp=1)
    return _judged(np.array(found["selected_features"], int), drawn.is_useful)


def tasks(designs: list[str]) -> list[Row]:
    return [{"design": design, "seed": seed} for seed in SEEDS for design in designs]


if __name__ == "__main__":
    record("selection_ipss", peer, tasks(list(WITH_A_PEER)))
