"""One person's rows in the result tables: showing them, and erasing them."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

import polars as pl

from analytics.analyses.registry import ANALYSES
from analytics.dataset import Result, id_text, now, rows_of
from analytics.errors import AnalyticsError
from analytics.results import publish
from analytics.results.ledger import FORMAT_VERSION, Ledger
from analytics.results.store import Store
from analytics.results.tables import TABLES

USER_TABLES = [name for name, table in TABLES.items() if table.key[0] == "user_id" and name != "forgotten"]


def typed_ids(given: Iterable[Any], kind: str) -> pl.Series:
    """Ids as someone typed them, in the type that the database holds."""
    ids = []
    for each in given:
        try:
            if kind == "binary":
                ids.append(
                    each if isinstance(each, bytes) else bytes.fromhex(str(each).removeprefix("0x").replace("-", ""))
                )
            else:
                convert: Any = {"integer": _integer, "decimal": int, "uuid": lambda text: str(UUID(text))}.get(
                    kind, str
                )
                ids.append(convert(str(each)))
        except ValueError:
            raise AnalyticsError(f"There is no user with the id {each!r}: the ids here are of type {kind}.") from None
    dtype = {"integer": pl.Int64, "decimal": pl.Int128, "binary": pl.Binary}.get(kind, pl.String)
    return pl.Series("user_id", ids, dtype=dtype).unique(maintain_order=True)


def _integer(text: str) -> int:
    if not -(2**63) <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


def user_kind(store: Store) -> str | None:
    """The kind of the user ids in our tables, if there are any."""
    kinds = (id_kinds["user"] for table, id_kinds in store.owned().items() if table in USER_TABLES)
    return next(kinds, None)


def rows_for(store: Store, ids: pl.Series) -> dict[str, pl.DataFrame]:
    """From each result table that has any, these users' rows."""
    found = {table: store.read_for(table, ids) for table in store.owned() if table in USER_TABLES}
    return {table: rows.sort(TABLES[table].key) for table, rows in found.items() if rows.height}


def forget(store: Store, ids: pl.Series, kind: str, source: str) -> None:
    """Erase users from every table and stored model, and put them on the list, in one transaction."""
    db, listed = store.db, store.forgotten()
    publish.drop_staging(store)
    db.wipe_deleted_rows()
    with db.transaction():
        row = store.ledger.start("forget", ["forgotten"], {"user": kind})
        if "forgotten" not in store.present():
            db.execute(f"create table {store.name('forgotten')} {TABLES['forgotten'].definition(db, {'user': kind})}")
        db.resume_transaction()
        new = ids.filter(rows_of(ids, listed).is_null()).to_frame()
        publish.fill(
            store,
            "forgotten",
            store.name("forgotten"),
            new.with_columns(forgotten_at=now(), format_version=FORMAT_VERSION),
        )

        owned = store.owned()
        if "segments" in owned:
            _leave_segments(store, ids)
        for table in owned.keys() & USER_TABLES:
            _delete(store, table, ids)
        if "similar_users" in owned:
            _leave_neighbour_lists(store, ids)
        _leave_models(store.ledger, set(id_text(ids)))
        store.ledger.finish(
            row, Result("forget", {}, {"users": new.height}), source, {"forgotten": len(listed) + new.height}
        )


def _leave_segments(store: Store, ids: pl.Series) -> None:
    """A segment that they had to themselves described them, so its figures go too, and the model with its centre."""
    db, table = store.db, store.name("segments")
    blank = {"name": "Empty", "description": "No users now."}
    for segment, size in store.read_for("user_segments", ids)["segment_id"].value_counts().iter_rows():
        db.execute(f"update {table} set size = size - ? where id = ?", [size, segment])
        if not db.execute(f"select 1 from {table} where id = ? and size = 0", [segment]):
            continue
        db.execute(f"update {table} set name = ?, description = ? where id = ?", [*blank.values(), segment])
        store.ledger.drop_model("segment")
        for row, summary in store.ledger.summaries("segment"):
            for each in summary["segments"]:
                each |= (blank | {"size": 0, "revenue": 0, "traits": []}) if each["id"] == segment else {}
            summary["map"] = [point for point in summary["map"] if point[2] != segment]
            store.ledger.update(row, summary=summary)


def _leave_models(ledger: Ledger, ids: set[str]) -> None:
    for name, analysis in ANALYSES.items():
        if analysis.keeps_individuals and (stored := ledger.stored_model(name)):
            try:
                ledger.store_model(name, stored.row, analysis.module.forget(ledger.load_model(name), ids))
            except AnalyticsError:  # A damaged model cannot be edited, and must not stand in erasure's way.
                ledger.drop_model(name)


def _delete(store: Store, table: str, ids: pl.Series) -> None:
    for where in store.among("user_id", ids):
        store.db.execute(f"delete from {store.name(table)} where {where}")


def _leave_neighbour_lists(store: Store, ids: pl.Series) -> None:
    """The lists that they were on close up, so that positions still run from 1."""
    holders = [
        store.read("similar_users", ["user_id"], where)["user_id"] for where in store.among("similar_user_id", ids)
    ]
    affected = [some for some in holders if len(some)]
    if not affected:
        return
    users = pl.concat(affected).unique()
    lists = store.read_for("similar_users", users).sort("user_id", "position")
    lists = lists.filter(rows_of(lists["similar_user_id"], ids).is_null())
    _delete(store, "similar_users", users)
    closed_up = lists.with_columns(position=pl.int_range(1, pl.len() + 1).over("user_id"))
    publish.fill(store, "similar_users", store.name("similar_users"), closed_up)
