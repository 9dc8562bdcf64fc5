"""Typed columns from the CSV that the database servers send."""

from io import BytesIO

import polars as pl


def parse(rows: BytesIO, kinds: dict[str, str]) -> pl.DataFrame:
    """Each row starts with a filler field, so that a row of one NULL is not an empty line."""
    parsed = {"integer": pl.Int64, "real": pl.Float64}
    schema = {"": pl.Int8} | {name: parsed.get(kind, pl.String) for name, kind in kinds.items()}
    if rows.getbuffer().nbytes:
        rows.seek(0)
        frame = pl.read_csv(rows, has_header=False, schema=schema, encoding="utf8-lossy")
    else:
        frame = pl.DataFrame(schema=schema)
    return pl.DataFrame([_typed(frame[name], kind) for name, kind in kinds.items()])


def _typed(column: pl.Series, kind: str) -> pl.Series:
    if kind == "binary":
        return column.str.strip_prefix("\\x").str.decode("hex")
    if kind == "boolean":
        return column == "t"
    if kind == "decimal":
        # Whole numbers may be ids, which a float would round.
        for whole in (pl.Int64, pl.Int128):
            if (exact := column.cast(whole, strict=False)).null_count() == column.null_count():
                return exact
        return column.cast(pl.Float64, strict=False)
    return column
