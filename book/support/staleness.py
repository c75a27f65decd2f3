"""Finds stored numbers that a notebook no longer gives. nbval itself compares plain outputs."""

from collections.abc import Iterator, Sequence

from nbformat import NotebookNode


def in_prose(cell: NotebookNode, fresh: Sequence[NotebookNode]) -> Iterator[str]:
    stored = {
        value["expression"]: value["result"]["data"]["text/plain"]
        for value in cell.metadata.get("user_expressions", [])
    }
    for value in fresh:
        was, now = stored.get(value.expression, "nothing"), value.result.data["text/plain"]
        if not agree(was, now):
            yield f"{value.expression} is stored as {was}, but gives {now}"


def in_checks(stored: Sequence[NotebookNode], fresh: Sequence[NotebookNode]) -> Iterator[str]:
    for was, now in zip(_markdown(stored), _markdown(fresh), strict=True):
        if not agree(was, now):
            yield f"“{was}” is stored, but the cell gives “{now}”"


def _markdown(outputs: Sequence[NotebookNode]) -> list[str]:
    shown = (output.get("data", {}) for output in outputs)
    return [data["text/markdown"] for data in shown if "text/markdown" in data]


def agree(was: str, now: str) -> bool:
    return was == now
