"""What the readers of numbers and dates share. They work on a column's distinct values, in the file's order."""

from dataclasses import dataclass

import polars as pl


@dataclass
class Fault:
    """Why a column cannot be read: `value` and then `complaint`, which ends in a way out, make a sentence."""

    value: str
    complaint: str


@dataclass
class Reading:
    """A value for each spelling. With a `fault` they are only a likeness, good for finding out who needs them."""

    values: pl.Series
    fault: Fault | None = None
    #: The currency that each spelling names.
    currencies: pl.Series | None = None


def first_fault(spellings: pl.Series, bad: pl.Series, complaint: str) -> Fault | None:
    return Fault(spellings.filter(bad)[0], complaint) if bad.any() else None


def mostly(fitting: pl.Series) -> bool:
    return fitting.any() and 2 * fitting.sum() >= len(fitting)
