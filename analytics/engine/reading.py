"""From the rows of the three queries to a Dataset."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from analytics.analyses.declaration import NUMBERS
from analytics.blanks import GUEST_IDS, is_blank
from analytics.dataset import ALL_UTC, PROFILE_COLUMNS, Dataset, Zones
from analytics.db import values
from analytics.engine.extract import Extract
from analytics.errors import BadColumn
from analytics.ids import every_spelling, is_among, kind_of, rows_of
from analytics.wording import counted

UNDATED = "with no usable date"
#: Where the events alone say who the users are, a number may well be somebody's id.
GUEST_WORDS = tuple(each for each in GUEST_IDS if not each[-1:].isdigit())
UNKNOWN_USERS = "of users who are not in [users]"
MOST_STRAYS_NAMED = 5
#: Gives UTC times, from a column and its place, such as `events.occurred_at`.
Times = Callable[[pl.Series, str], pl.Series]


@dataclass(frozen=True)
class Stray:
    """A row whose date, or else whose amount, lies far from all others."""

    misdated: bool
    #: None for a guest.
    user_id: object
    order_id: object
    occurred_at: datetime | None
    amount: float | None

    def warning(self, *, with_ids: bool) -> str:
        ids = {"order": self.order_id, "user": self.user_id} if with_ids else {}
        marks = [
            f"{name} {each.hex() if isinstance(each, bytes) else each}"
            for name, each in ids.items()
            if each is not None
        ]
        marks += [f"dated {self.occurred_at:%Y-%m-%d %H:%M:%S}"] if self.occurred_at else []
        marks += [f"amount {self.amount:,.2f}"] if self.amount is not None else []
        row = f"An event ({', '.join(marks)})"
        if self.misdated:
            return (
                f"{row} is dated far from all others. It counts in totals, but not in charts or models. Check its date."
            )
        return f"{row} is far larger than all others. It counts in totals, and is capped in models. Check its amount."


@dataclass
class Reading:
    """A dataset, with an account of every row that is not in it."""

    data: Dataset
    id_kinds: dict[str, str]
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    #: A few of the ids that events gave and no user has.
    strangers: list[Any] = field(default_factory=list)
    strays: list[Stray] = field(default_factory=list)
    #: The application's id of each order, until the strays have been named.
    order_ids: pl.Series | None = None
    guest_order_ids: pl.Series | None = None
    #: Users' events whose item [items] does not list.
    unlisted: int = 0
    queries: dict[str, str] = field(default_factory=dict)
    #: What the queries return, as `Reads.needs` names it.
    columns: frozenset[str] = frozenset()

    def cautions(self, *, with_ids: bool) -> list[str]:
        """What is stored names nobody."""
        strays = sorted(self.strays, key=lambda stray: stray.warning(with_ids=False))
        named = [stray.warning(with_ids=with_ids) for stray in strays[:MOST_STRAYS_NAMED]]
        more = [f"There are {len(strays) - len(named):,} more such events."] if len(strays) > len(named) else []
        return [*self.warnings, *named, *more]

    def account(self) -> list[str]:
        return [
            f"Left out {counted(count, noun)} {why}." for (noun, why), count in sorted(self.left_out.items()) if count
        ]


def assemble(found: Extract, forgotten: pl.Series, dated: bool | None = None, zones: Zones = ALL_UTC) -> Reading:
    """Clean, join and sort. Event times are used if `dated`, which by default is whether any row has one."""

    def times(column: pl.Series, where: str) -> pl.Series:
        zone = "UTC" if found.declared_kinds.get(where) == "instant" else zones.stored
        return values.times(column, where, zone, day_zone=zones.days)

    left_out: Counter[tuple[str, str]] = Counter()
    events = found.frames.get("events", pl.DataFrame(schema={"user_id": pl.Int64}))
    events = events.with_columns(
        values.ids(events[name], f"events.{name}") for name in ("user_id", "item_id", "order_id") if name in events
    )
    users = found.frames["users"] if "users" in found.frames else _users_of(events)
    users = _keyed(users, "users", left_out)
    owners = values.like(events["user_id"], users["id"])
    if len(forgotten):
        erased = every_spelling(forgotten, kind_of(users["id"]))
        users = _keep(users, ~is_among(users["id"], erased), left_out, "who asked to be forgotten", "user")
        kept = ~is_among(owners, erased)
        events, owners = _keep(events, kept, left_out, "of forgotten users"), owners.filter(kept)
    events = events.with_columns(user=rows_of(owners, users["id"]))
    unknown = owners.filter(events["user"].is_null()).drop_nulls().unique(maintain_order=True).head(100).to_list()
    events = _without_strangers(events, left_out)

    items = _items(found.frames.get("items"), events, left_out)
    events = _measured(events, times, dated, left_out)
    by_guests = events.filter(pl.col("user").is_null())
    events, order_ids = _in_order(events.drop("user_id").drop_nulls("user"), items, users)
    guests, guest_order_ids = _in_order(by_guests, items)
    data = Dataset(_profiles(users, times), events, items, guests, zones=zones)
    declared = found.declared_kinds.get
    id_kinds = {
        "user": _id_kind(users["id"], declared("users.id") or declared("events.user_id")),
        "item": _id_kind(items["id"], declared("items.id") or declared("events.item_id")),
    }
    unlisted = _unlisted(found.frames.get("items"), data)
    columns = frozenset([*found.declared_kinds, *[NUMBERS] * bool(data.numeric_columns)])
    return Reading(
        data,
        id_kinds,
        left_out,
        found.warnings,
        unknown,
        order_ids=order_ids,
        guest_order_ids=guest_order_ids,
        unlisted=unlisted,
        columns=columns,
    )


def _users_of(events: pl.DataFrame) -> pl.DataFrame:
    ids = events["user_id"].drop_nulls().unique().alias("id")
    return (ids.filter(~_spelled_as(ids, GUEST_WORDS)) if ids.dtype == pl.String else ids).to_frame()


def _spelled_as(ids: pl.Series, stand_ins: tuple[str, ...]) -> pl.Series:
    return values.text(ids).str.strip_chars().str.to_lowercase().is_in(stand_ins)


def _without_strangers(events: pl.DataFrame, left_out: Counter[tuple[str, str]]) -> pl.DataFrame:
    """The events that then have no `user` are guests'."""
    unmatched = events["user_id"].filter(events["user"].is_null()).drop_nulls().unique()
    strangers = unmatched.filter(~_spelled_as(unmatched, GUEST_IDS))
    if strangers.is_empty():
        return events
    return _keep(events, rows_of(events["user_id"], strangers).is_null(), left_out, UNKNOWN_USERS)


def _keep(
    frame: pl.DataFrame, keep: pl.Series, left_out: Counter[tuple[str, str]], why: str, noun: str = "event"
) -> pl.DataFrame:
    left_out[noun, why] += frame.height - int(keep.sum())
    return frame if keep.all() else frame.filter(keep)


def _id_kind(ids: pl.Series, declared: str | None) -> str:
    return declared if declared == "uuid" else kind_of(ids)


def _keyed(frame: pl.DataFrame, relation: str, left_out: Counter[tuple[str, str]]) -> pl.DataFrame:
    frame = frame.with_columns(values.ids(frame["id"], f"{relation}.id"))
    frame = _keep(frame, frame["id"].is_not_null(), left_out, "with no id", relation[:-1])
    if not frame["id"].is_sorted():
        frame = frame.sort("id")
    repeated = frame["id"].filter(frame["id"] == frame["id"].shift())
    if len(repeated):
        raise BadColumn(
            f"The [{relation}] query gives duplicate ids: {counted(repeated.n_unique(), 'id')}, such as "
            f"{repeated[0]!r}, on more than one row. A join may be repeating them; select each once.",
            f"{relation}.id",
        )
    return frame


def _profiles(users: pl.DataFrame, times: Times) -> pl.DataFrame:
    columns = []
    for column in users:
        if column.name == "signed_up_at":
            columns.append(times(column, "users.signed_up_at"))
        elif column.name in ("id", "ip"):
            columns.append(column)
        elif column.name in PROFILE_COLUMNS:
            columns.append(values.text(column))
        elif column.dtype not in (pl.String, pl.Binary, pl.Null) or _mostly_numbers(column):
            columns.append(values.numbers(column, f"users.{column.name}"))
    return pl.DataFrame(columns)


def _mostly_numbers(column: pl.Series) -> bool:
    """SQLite lets a column of numbers hold text, as CSV imports do with their blanks."""
    if column.dtype != pl.String:
        return False
    filled = column.filter(~is_blank(column))
    plain = filled.str.contains(r"^\s*-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?\s*$")
    return bool(plain.sum() > 0.9 * len(filled))


def _items(listed: pl.DataFrame | None, events: pl.DataFrame, left_out: Counter[tuple[str, str]]) -> pl.DataFrame:
    """The catalogue, and any item that only the events know. Beside a catalogue, those are not on offer."""
    seen = events["item_id"].drop_nulls().unique() if "item_id" in events else pl.Series(dtype=pl.Int64)
    if listed is None or listed.is_empty():
        return pl.DataFrame({"id": seen.sort()}).with_columns(available=True)
    listed = _keyed(listed, "items", left_out)
    labels = [name for name in ("name", "category", "subcategory") if name in listed]
    listed = listed.with_columns(
        *(values.text(listed[name]).str.strip_chars().replace("", None) for name in labels),
        available=values.flags(listed["available"], "items.available").fill_null(False)
        if "available" in listed
        else pl.lit(True),
    )
    seen = values.like(seen, listed["id"]).drop_nulls().unique()
    unlisted = seen.filter(rows_of(seen, listed["id"]).is_null()).to_frame("id").with_columns(available=False)
    return pl.concat([listed, unlisted], how="diagonal").sort("id")


def _unlisted(listed: pl.DataFrame | None, data: Dataset) -> int:
    if listed is None:
        return 0
    known = rows_of(data.items["id"], values.ids(listed["id"], "items.id").drop_nulls().unique()).is_not_null()
    return data.events.height - int(known.gather(data.events["item"]).sum())


def _measured(
    events: pl.DataFrame, times: Times, dated: bool | None, left_out: Counter[tuple[str, str]]
) -> pl.DataFrame:
    measures = [name for name in ("position", "quantity", "amount") if name in events]
    events = events.with_columns(values.numbers(events[name], f"events.{name}") for name in measures)
    if "occurred_at" in events:
        moments = times(events["occurred_at"], "events.occurred_at")
        if moments.is_not_null().any() if dated is None else dated:
            events = events.with_columns(occurred_at=moments)
            events = _keep(events, moments.is_not_null(), left_out, UNDATED)
        else:
            events = events.drop("occurred_at")
    refund = pl.repeat(False, pl.len())
    if "amount" in events:
        refund |= (pl.col("amount") < 0).fill_null(False)
    if "quantity" in events:
        refund |= (pl.col("quantity") <= 0).fill_null(False)
    return events.with_columns(purchase=~refund)


def _in_order(
    events: pl.DataFrame, items: pl.DataFrame, users: pl.DataFrame | None = None
) -> tuple[pl.DataFrame, pl.Series | None]:
    """Sort so that the order in which the database gave the rows leaves no trace, and number the orders.

    Without `users`, these are guests' events. Also gives the id of each order.
    """
    if users is None:
        # Two stand-ins may fall in two ranges, so they never share an order.
        events = events.with_columns(user=values.text(events["user_id"]).rank("dense").fill_null(0).cast(pl.Int32))
    owners = [] if users is None else ["user"]
    if "item_id" in events:
        item = rows_of(values.like(events["item_id"], items["id"]), items["id"])
        # Ties are shuffled: sorted by item, they would be a sequence for models to learn.
        shuffle = items["id"].hash(1).gather(item)
        if users is not None:
            shuffle ^= users["id"].hash(2).gather(events["user"])
        events = events.with_columns(item=item, shuffle=shuffle * 0x9E3779B97F4A7C15)
    else:
        events = events.with_columns(item=pl.lit(None, pl.Int32))
    moments = [name for name in ("occurred_at", "position") if name in events]
    ties = [name for name in ("shuffle", "amount", "quantity") if name in events]
    starts = pl.repeat(True, pl.len())
    order_keys = []
    if "order_id" in events:
        # An order's lines stay together, at the moment of the first.
        unnumbered = pl.col("order_id").is_null()
        order_keys = [
            pl.when(unnumbered).then(name).otherwise(pl.col(name).min().over("user", "order_id")).alias(f"first_{name}")
            for name in moments
        ]
        order_keys += [*[pl.col("user")] * (users is None), pl.col("order_id")]
        starts = ((pl.col("order_id") != pl.col("order_id").shift()) | (pl.col("user").diff() != 0)).fill_null(True)
    kept = [name for name in ("occurred_at", "position", "quantity", "amount") if name in events]
    keys = [*owners, *order_keys, *moments, *ties]
    ordered = (events.sort(keys) if keys else events).with_columns(starts=starts)
    order_ids = ordered["order_id"].filter(ordered["starts"]) if "order_id" in ordered else None
    return ordered.select(
        *owners, "item", "purchase", *kept, order=pl.col("starts").cast(pl.Int32).cum_sum() - 1
    ), order_ids
