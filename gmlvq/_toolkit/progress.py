"""Progress bars."""

from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def gathered(items: Iterable[Item], title: str, total: int, is_shown: bool, **options: Any) -> list[Item]:
    """Return the items as a list, with a bar while they come in.

    Passing ``disable=False`` to tqdm would overrule a user who has set TQDM_DISABLE.
    """
    return list(tqdm(items, title, total, **options) if is_shown else items)
