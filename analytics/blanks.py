"""The ways in which applications, exports and people write that there is no value."""

import polars as pl

#: In lower case, without surrounding space.
BLANKS = ("", "-", "\\n", "n/a", "na", "nan", "nil", "none", "null", "undefined")


def is_blank(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(BLANKS).fill_null(True)
