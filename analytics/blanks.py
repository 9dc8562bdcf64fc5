"""The ways in which applications, exports and people write that there is no value."""

import polars as pl

#: In lower case, without surrounding space.
BLANKS = ("", "-", "\\n", "n/a", "na", "nan", "nil", "none", "null", "undefined")
#: What stands in for the id of nobody in particular.
GUEST_IDS = (*BLANKS, "0", "0.0", "-1", "guest", "anonymous", "unknown")


def is_blank(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(BLANKS).fill_null(True)
