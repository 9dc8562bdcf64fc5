"""Running the three queries."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import polars as pl

from analytics.analyses.declaration import Reads
from analytics.dataset import PROFILE_COLUMNS, Frames
from analytics.db.database import Database, subquery
from analytics.errors import AnalyticsError

COLUMNS = {
    "users": ("id", *PROFILE_COLUMNS),
    "events": ("user_id", "occurred_at", "order_id", "item_id", "position", "quantity", "amount"),
    "items": ("id", "name", "category", "subcategory", "available"),
}
NUMBER_KINDS = ("integer", "decimal", "real", "any")
#: From a first user id up to, but not including, another. None leaves that end open.
IdRange = tuple[Any, Any]


@dataclass
class Extract:
    """The rows as the database gave them, and what is known of their ids."""

    frames: Frames
    declared_kinds: dict[str, str]
    warnings: list[str]


def extract(
    db: Database,
    queries: dict[str, str],
    reads: Collection[Reads],
    limits: dict[str, int],
    ids: IdRange | None = None,
) -> Extract:
    """Read just the columns that the analyses use. Call within a snapshot."""
    events = any(each.events for each in reads)
    numbers = any(each.numbers for each in reads)
    wanted = {
        "users": ("id", *(column for each in reads for column in each.profile)),
        "events": COLUMNS["events"] if events else () if "users" in queries else ("user_id",),
        "items": COLUMNS["items"] if events else (),
    }
    found = Extract({}, {}, [])
    # For each column that was read, the query for its rows, and its name there.
    origins: dict[str, tuple[str, str]] = {}
    for relation, sql in queries.items():
        if not wanted[relation]:
            continue
        with db.explained(f"The [{relation}] query failed", "Correct it in the config file."):
            kinds = db.describe(sql)
            key = key_column(relation, kinds)
            found.warnings += _misspelt(relation, kinds)
            chosen = {
                name: kind
                for name, kind in kinds.items()
                if name.lower() in wanted[relation] or (relation == "users" and numbers and _is_feature(name, kind))
            }
            where = within(db, f"q.{db.quote(key)}", ids) if ids and relation != "items" else None
            if relation in limits:
                _refuse_past(db, relation, sql, where, limits[relation])
            frame = db.read(sql, chosen, where)
        found.frames[relation] = frame.rename(lambda name, known=COLUMNS[relation]: _canonical(name, known))  # type: ignore[misc]
        found.declared_kinds |= {f"{relation}.{name.lower()}": kind for name, kind in kinds.items()}
        rows = f"select * from {subquery(sql)} q where {where}" if where else sql
        origins |= {f"{relation}.{name.lower()}": (rows, name) for name in chosen}
    for relation, column in (("users", "user_id"), ("items", "item_id")):
        own, referring = origins.get(f"{relation}.id"), origins.get(f"events.{column}")
        if own and referring:
            with db.explained(f"Cannot match the [events] to the [{relation}]"):
                matched = _matched(db, found.frames["events"][column], found.frames[relation]["id"], own, referring)
            found.frames["events"] = found.frames["events"].with_columns(matched)
    return found


def _matched(
    db: Database, given: pl.Series, ids: pl.Series, own: tuple[str, str], referring: tuple[str, str]
) -> pl.Series:
    """Ids in the spelling of the one row that the database takes them for, as it may ignore case or accents."""
    if not given.dtype == ids.dtype == pl.String:
        return given
    strays = given.filter(~given.is_in(ids.implode())).unique()
    if strays.is_empty() or not db.equates_spellings(*own):
        return given
    pairs = db.other_spellings(own, referring).cast(pl.String)
    pairs = pairs.filter(pl.col("spelling").is_in(strays.implode()), pl.col("spelling").is_unique())
    return given.replace(pairs["spelling"], pairs["id"])


def id_columns(queries: dict[str, str]) -> dict[str, tuple[str, str]]:
    """The query and the column that give the ids of a `user`, and of an `item` if there is a catalogue."""
    user = (queries["users"], "id") if "users" in queries else (queries["events"], "user_id")
    return {"user": user} | ({"item": (queries["items"], "id")} if "items" in queries else {})


def _refuse_past(db: Database, relation: str, sql: str, where: str | None, limit: int) -> None:
    if db.execute(f"select 1 from {subquery(sql)} q where {where or '1 = 1'} limit 1 offset {limit}"):
        advice = "Lower [run] range_users" if where else "Publish in ranges with --cluster serial"
        raise AnalyticsError(
            f"There are more than {limit:,} {relation}, the limit for reading at once. {advice}, "
            f"or raise [run] max_{relation} if there is the memory."
        )


def _canonical(name: str, known: tuple[str, ...]) -> str:
    return name.lower() if name.lower() in known else name


def _is_feature(name: str, kind: str) -> bool:
    return kind in (*NUMBER_KINDS, "boolean") and name.lower() not in COLUMNS["users"]


def key_column(relation: str, names: Iterable[str]) -> str:
    key = COLUMNS[relation][0]
    for name in names:
        if name.lower() == key:
            return name
    raise AnalyticsError(f"The [{relation}] query has no column '{key}'. Select one `as {key}`.")


def within(db: Database, column: str, ids: IdRange) -> str | None:
    first, end = ids
    if first is None:
        return None if end is None else f"({column} < {db.literal(end)} or {column} is null)"
    return f"{column} >= {db.literal(first)}" + ("" if end is None else f" and {column} < {db.literal(end)}")


def _misspelt(relation: str, names: Iterable[str]) -> list[str]:
    given = [name.lower() for name in names]
    absent = [name for name in COLUMNS[relation] if name not in given]
    warnings = []
    for name in (name for name in given if name not in COLUMNS[relation]):
        close = get_close_matches(name, absent, n=1, cutoff=0.85 if relation == "users" else 0.6)
        if close or relation != "users":
            hint = f" Did you mean '{close[0]}'?" if close else ""
            warnings.append(f"The [{relation}] query has a column '{name}' that means nothing to userlore.{hint}")
    return warnings
