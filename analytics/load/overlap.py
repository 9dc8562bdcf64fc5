"""Rows that several exports of one table share."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta

import polars as pl

from analytics.errors import AnalyticsError
from analytics.load import roles
from analytics.load.figures import is_identifier
from analytics.load.typed import FILE, Typed
from analytics.load.words import folded
from analytics.wording import counted

#: A spreadsheet may take the zone, the seconds or the whole clock off a moment.
RESAVED = timedelta(days=1)


@dataclass(frozen=True)
class Identity:
    """How to know a sale in another file. These are patterns for columns' names, without their underscores."""

    #: The columns that are the same in each version of it. Another shop may use the same values.
    key: tuple[str, ...]
    #: An id that no other shop has. Where both files have it, it decides alone.
    serial: str = ""
    moment: str = ""
    buyer: str = ""
    #: A sale goes from pending to paid to refunded and never back, so these tell which version is the later.
    state: str = ""
    refunded: str = ""


def drop_repeats(table: Typed, identity: Identity | None = None) -> None:
    """A sale that several files have is taken from the newest. Repeats within one file are real."""
    if len(table.files) == 1:
        return
    before, shared = table.rows.height, _shared_columns(table)
    if not (identity and all(_column(table, each) for each in identity.key)):
        identity = _guessed_identity(table, shared)
    key = [name for each in identity.key if (name := _column(table, each))]
    for name in table.faults.keys() & key:
        raise AnalyticsError(table.faults[name])
    if key:
        superseded = _superseded(table, key, identity).with_columns(_gone=True)
        marked = table.rows.join(superseded, [*key, FILE], "left", maintain_order="left")
        table.keep(marked["_gone"].is_null())
    if shared:
        repeat = pl.int_range(pl.len()).over(FILE, *shared).alias("_repeat")
        settled = pl.all_horizontal(pl.col(key).is_not_null()) if key else pl.lit(False)
        table.keep(table.rows.select(pl.struct(*shared, repeat).is_first_distinct() | settled).to_series())
    if repeats := before - table.rows.height:
        table.notes.append(
            f"Left out {counted(repeats, 'row')} that another of the files has too; the newer one counts."
        )


def _column(table: Typed, pattern: str) -> str | None:
    return next((name for name in table.columns if re.fullmatch(pattern, name.replace("_", ""))), None)


def _superseded(table: Typed, key: list[str], identity: Identity) -> pl.DataFrame:
    """The `key` and the file of each version of a sale that has a later one."""
    versions = _versions(table, key, identity)
    pairs = versions.join(versions, key).filter(pl.col("_rank") < pl.col("_rank_right"))

    def agree(name: str) -> pl.Expr:
        return pl.col(name) == pl.col(f"{name}_right")

    to_the_second = (agree("_moment") & (pl.col("_moment").dt.time() != time())).fill_null(False)
    near = (pl.col("_moment") - pl.col("_moment_right")).abs() <= RESAVED
    alike = to_the_second | (near.fill_null(True) & agree("_buyer").fill_null(True))
    return pairs.filter(agree("_serial").fill_null(alike)).select(*key, FILE).unique()


def _versions(table: Typed, key: list[str], identity: Identity) -> pl.DataFrame:
    """A row for each sale in each file. The later a version is, the higher is its rank."""

    def read(pattern: str, kind: pl.DataType) -> pl.Series:
        name = _column(table, pattern)
        if name and name not in table.faults and (kind == pl.String or table.rows[name].dtype != pl.String):
            return table.rows[name].cast(kind, strict=False)
        return pl.repeat(None, table.rows.height, dtype=kind, eager=True)

    state = pl.lit(read(identity.state, pl.String()).str.to_lowercase())
    stages = {"partial.*refund": 2, "refund|cancel|void": 3, "pending|authori|uncaptured|due|partial.*paid": 0, ".": 1}
    changed = [name for name in roles.dated(table) if re.fullmatch(roles.CHANGED, name)]
    age = {file: -age for age, file in enumerate(_newest_first(table))}
    facts = table.rows.select(
        *key,
        FILE,
        _serial=read(identity.serial, pl.String()),
        _moment=read(identity.moment, pl.Datetime("us")),
        _buyer=folded(read(identity.buyer, pl.String())),
        _changed=pl.col(changed[0]) if changed else pl.lit(0),
        _refunded=read(identity.refunded, pl.Float64()).abs().fill_null(0),
        _stage=pl.coalesce(pl.when(state.str.contains(words)).then(stage) for words, stage in stages.items()),
        _age=pl.col(FILE).replace_strict(age),
    )
    versions = facts.drop_nulls(key).group_by(*key, FILE).agg(pl.all().max())
    # A file that lacks a column says nothing by that.
    signs = [pl.when(~pl.col(each).has_nulls().over(key)).then(each) for each in ("_changed", "_stage", "_refunded")]
    return versions.sort(*signs, "_age").with_row_index("_rank")


def _newest_first(table: Typed) -> list[int]:
    """By the latest moment in each file, and then by when it was saved."""
    moments = [pl.col(name).cast(pl.Datetime("us")).max() for name in roles.dated(table)] or [pl.lit(None)]
    latest = dict(table.rows.group_by(FILE).agg(pl.max_horizontal(moments).alias("latest")).iter_rows())
    return sorted(latest, key=lambda at: (latest[at] or datetime.min, table.files[at].stat().st_mtime, at))[::-1]


def _shared_columns(table: Typed) -> list[str]:
    """A column that one file lacks tells no rows apart, and nor does the count of rows that pandas puts first."""
    filled = table.rows.group_by(FILE).agg(pl.col(table.columns).count() > 0)
    return [name for name in table.columns if filled[name].all() and table.headings.get(name, name)]


def _guessed_identity(table: Typed, shared: list[str]) -> Identity:
    """What stays the same when an order's state changes. With no date, ids may have begun again at 1."""

    def pattern(name: str) -> str:
        return re.escape(name.replace("_", ""))

    whole = [name for name in shared if not table.rows[name].has_nulls() and name not in table.faults]
    ids = [name for name in whole if is_identifier(name) or re.fullmatch(f"{roles.SALE_ID}|{roles.SHOP}", name)]
    dates = [name for name in roles.sale_dates(table) if name in whole]
    if not (dates and any(re.fullmatch(f"id|{roles.SALE_ID}", name) for name in ids)):
        return Identity(key=())
    buyer = next(iter(roles.named(table, roles.BUYER)), "")
    return Identity(tuple(map(pattern, [*ids, dates[0]])), moment=pattern(dates[0]), buyer=pattern(buyer))
