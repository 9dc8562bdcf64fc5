"""What analyses take: the application's users, events and items."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]
Frames = dict[str, pl.DataFrame]
Derived = TypeVar("Derived")

PROFILE_COLUMNS = ("first_name", "full_name", "gender", "ip", "country", "signed_up_at")
MICROSECONDS_A_DAY = 86_400e6


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class Zones(NamedTuple):
    """Whatever these are, the times in a `Dataset` are UTC."""

    #: `[database] time_zone`, that of stored times which have none.
    stored: str = "UTC"
    #: `[run] time_zone`, where days and months are cut.
    days: str = "UTC"


ALL_UTC = Zones()


class Totals(NamedTuple):
    """Of users and guests together."""

    users: int
    #: Those that bought something, so not those that only return it.
    orders: int
    events: int
    #: Less refunds. None where events have no amounts.
    revenue: float | None


class GuestTotals(NamedTuple):
    """The guests' part of the `Totals`."""

    orders: int
    events: int
    revenue: float | None


def _nothing_earlier(table: str) -> pl.DataFrame | None:
    return None


@dataclass(frozen=True)
class Dataset:
    """The application's data, cleaned and in one fixed order.

    `users` and `items` are sorted by `id`. In `events`, `user` and `item` are row numbers in those frames.
    Events are sorted by user and then as they happened; `order` rises along them. `purchase` is false for
    refunds. Optional columns exist only where the queries give them.

    `guests` are the events of nobody in particular. They have the columns of `events` less `user`, are sorted as
    their orders happened, and number those from 0. A default `as_of` follows the users, so a guest may be later.
    """

    users: pl.DataFrame
    events: pl.DataFrame
    items: pl.DataFrame
    guests: pl.DataFrame
    as_of: datetime | None = None
    #: Gives a result table that the analysis builds on, with at least these users' rows; None if there is none.
    earlier: Callable[[str], pl.DataFrame | None] = _nothing_earlier
    #: Where a row is stray, the data as the application has it. `events` and `guests` here are then what models
    #: see: without the stray dates, and with the stray amounts capped.
    recorded: "Dataset | None" = None
    zones: Zones = ALL_UTC
    #: While the amounts wait for an answer, the question.
    amounts_in_doubt: str | None = None
    seed: int = 0
    jobs: int = 1
    started_at: datetime = field(default_factory=now)

    @property
    def facts(self) -> "Dataset":
        """For totals, which count stray rows in full."""
        return self.recorded or self

    @property
    def dated(self) -> bool:
        return "occurred_at" in self.events.columns

    @property
    def numeric_columns(self) -> list[str]:
        return [name for name in self.users.columns if name not in ("id", *PROFILE_COLUMNS)]

    @property
    def latest_event(self) -> datetime | None:
        return self.events.select(pl.col("occurred_at").max()).item() if self.dated else None

    @property
    def age(self) -> pl.Expr:
        """Days from an event to the as-of moment."""
        return (pl.lit(self.as_of) - pl.col("occurred_at")).dt.total_microseconds() / MICROSECONDS_A_DAY

    def local(self, moment: pl.Expr) -> pl.Expr:
        """As the run's clocks show it. Whatever cuts days or months goes by this."""
        if self.zones.days == "UTC":
            return moment
        return moment.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zones.days).dt.replace_time_zone(None)

    def day_of(self, moment: datetime) -> date:
        day: date = pl.select(self.local(pl.lit(moment)).dt.date()).item()
        return day

    @cached_property
    def purchases(self) -> pl.DataFrame:
        return self.events.filter("purchase")

    @cached_property
    def orders(self) -> pl.DataFrame:
        """A row for each order that bought something: `user`, `order` and, with times, its `age` in days."""
        first_lines = self.purchases.filter(pl.col("order").diff().fill_null(1) != 0)
        return first_lines.select("user", "order", *([self.age.alias("age")] if self.dated else []))

    @property
    def totals(self) -> Totals:
        facts, guests = self.facts, self.guest_totals
        revenue = None if guests.revenue is None else float(facts.events["amount"].sum()) + guests.revenue
        orders, events = facts.orders.height + guests.orders, facts.events.height + guests.events
        return Totals(facts.users.height, orders, events, revenue)

    @property
    def guest_totals(self) -> GuestTotals:
        guests = self.facts.guests
        revenue = float(guests["amount"].sum()) if "amount" in guests else None
        return GuestTotals(guests["order"].filter(guests["purchase"]).n_unique(), guests.height, revenue)

    @property
    def order_noun(self) -> str:
        """What to call an order: in a log with neither money nor baskets, it is just an event."""
        bought = self.purchases if self.purchases.height else self.guests.filter("purchase")
        return "order" if "amount" in self.events or (bought["order"].diff() == 0).any() else "event"

    @cached_property
    def user_hashes(self) -> Array:
        """A random number for each user that depends only on their id and the seed."""
        return self.users["id"].hash(self.seed).to_numpy()

    @cached_property
    def _computed(self) -> dict[Hashable, Any]:
        return {}

    def once(self, key: Hashable, compute: Callable[[], Derived]) -> Derived:
        """Something that several steps derive from this same data."""
        if key not in self._computed:
            self._computed[key] = compute()
        return cast(Derived, self._computed[key])

    def before(self, moment: datetime) -> "Dataset":
        earlier = pl.col("occurred_at") < moment
        return replace(self, events=self.events.filter(earlier), guests=self.guests.filter(earlier), as_of=moment)

    def only(self, keep: Array) -> "Dataset":
        """The users for whom `keep` is true, with their events. Guests stay as they are."""
        if keep.all():
            return self
        events = self.events.filter(keep[self.events["user"].to_numpy()])
        new_rows = np.cumsum(keep, dtype=np.int32) - 1
        events = events.with_columns(user=new_rows[events["user"].to_numpy()])
        return replace(
            self, users=self.users.filter(keep), events=events, recorded=self.recorded and self.recorded.only(keep)
        )

    def share(self, fraction: float) -> "Dataset":
        """About this fraction of the users and of the guests' orders, however the data was cut into ranges."""
        if fraction >= 1:
            return self
        limit = np.uint64(fraction * 2**64)
        return self.only(self.user_hashes < limit)._with_guests_below(limit)

    def _with_guests_below(self, limit: np.uint64) -> "Dataset":
        # An order's number depends on the range, so it is drawn by what its first line holds.
        lines = self.guests.with_columns(item=self.items["id"].hash(self.seed).gather(self.guests["item"]))
        drawn = lines.select(pl.struct(pl.exclude("order")).hash(self.seed).first().over("order")).to_series()
        recorded = self.recorded and self.recorded._with_guests_below(limit)
        return replace(self, guests=self.guests.filter(drawn.to_numpy() < limit), recorded=recorded)

    def at_most(self, users: int, events: int) -> "Dataset":
        """A random set of whole users within both limits, or the first one drawn if even that is too much."""
        if self.users.height <= users and self.events.height <= events:
            return self
        drawn = np.argsort(self.user_hashes, kind="stable")[:users]
        sizes = np.bincount(self.events["user"].to_numpy(), minlength=self.users.height)[drawn]
        # One user with a huge history must not use up everyone's allowance.
        fits = np.cumsum(np.minimum(sizes, max(events // 100, 1))) <= events
        keep = np.zeros(self.users.height, dtype=bool)
        keep[drawn[fits]] = True
        return self.only(keep)
