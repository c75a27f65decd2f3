"""Pickles of the first release look for the class `Columns` here."""

from .._fit.columns import Columns

__all__ = ["Columns"]
