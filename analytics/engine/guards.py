"""What keeps good results from being replaced by those of a bad night. Each guard says what it saw, or None."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from typing import Any, Self

import polars as pl

from analytics.dataset import now
from analytics.engine.reading import UNKNOWN_USERS, Reading
from analytics.results.ledger import LastRun
from analytics.results.outline import NO_DAY, Outline, Provenance
from analytics.results.roster import Turnover
from analytics.wording import counted, percent

#: Payments settle and orders are cancelled within so many days.
SETTLING_DAYS = 14
#: History has changed past this share, if that is also more than so many orders or users.
CHANGED_SHARE, CHANGED_COUNT = 0.25, 50
#: A window that rolls forward does not lose this share of its orders at once.
LOST_BEGINNING = 0.75
#: Past these, a run goes on with a warning.
NOTABLE_SHARE, NOTABLE_BEGINNING = 0.1, 0.4
#: So much more of the events matching no item is no change of season.
UNLISTED_RISE = 0.5
#: Past this share of the users forgotten, the history before and after cannot be compared.
FORGOTTEN_SHARE = 0.1
FEWEST_COMPARED = 5
#: First orders agree if they do so this much more often than those of neighbouring ids.
BEYOND_CHANCE = 0.15
WIDEST_TIME_ZONE = timedelta(hours=14)
REPEATED_SHARE = 0.05
#: Each day with its orders and its money.
Days = list[tuple[str, int, float]]


@dataclass(frozen=True)
class Baseline:
    """What the last run that published knew of the history."""

    queries: str
    users: int
    forgotten: int
    days: Days
    unlisted_share: float | None
    #: The days as they were before the last change that was let through with a warning.
    earlier: Days
    #: Those that the times were read in. None from before guests counted: such days say nothing of today's.
    zones: list[str] | None = None

    @classmethod
    def of(cls, provenance: Provenance, days: pl.DataFrame, earlier: Days) -> Self:
        past = days.filter(pl.col("day") <= provenance.read_at.date()).sort("day")
        rows = [(str(day), orders, round(money, 2)) for day, orders, money in past["day", "orders", "money"].rows()]
        users, forgotten = provenance.outline.users.height, len(provenance.forgotten)
        return cls(
            provenance.queries,
            users,
            forgotten,
            rows,
            provenance.unlisted_share,
            earlier,
            list(provenance.outline.zones),
        )

    @classmethod
    def stored(cls, document: dict[str, Any] | None, provenance: Provenance) -> Self | None:
        """None unless this run can be held to it."""
        baseline = document and cls(**document)
        if not baseline or baseline.queries != provenance.queries or baseline.zones != list(provenance.outline.zones):
            return None
        return baseline if len(provenance.forgotten) - baseline.forgotten <= FORGOTTEN_SHARE * baseline.users else None

    def document(self) -> dict[str, Any]:
        return asdict(self)

    def restored(self) -> Days:
        """The history if that change were undone."""
        return self.earlier + [each for each in self.days if each[0] > self.earlier[-1][0]] if self.earlier else []


def is_ahead(as_of: datetime | None) -> bool:
    return as_of is not None and as_of > now() + timedelta(days=1)


def look_back(as_of: datetime | None, runs: Mapping[str, LastRun]) -> str | None:
    """`as_of` is one that the user gave. A published date in the future was a mistake, and blocks nothing."""
    published = max((run.as_of for run in runs.values() if run.as_of and run.as_of <= now()), default=None)
    if as_of and published and as_of.replace(microsecond=0) < published:
        return (
            f"Nothing is published: the results that stand are as of {published}, and this is a look back at {as_of}. "
            "To publish it all the same, add --force."
        )
    return None


def changed_history(known: Days, days: pl.DataFrame, as_of: datetime | None, *, slightly: bool = False) -> str | None:
    if not known:
        return None
    share, lost_beginning = (NOTABLE_SHARE, NOTABLE_BEGINNING) if slightly else (CHANGED_SHARE, LOST_BEGINNING)
    rows = [(date.fromisoformat(day), orders, money) for day, orders, money in known]
    before = pl.DataFrame(rows, {"day": pl.Date, "orders": pl.Int64, "money": pl.Float64}, orient="row")

    def differs(was: float, are: float) -> bool:
        return abs(are - was) > max(share * was, CHANGED_COUNT)

    if before["day"][0] == NO_DAY:  # Without dates nothing tells new orders from old ones, so only a loss shows.
        was, are = int(before["orders"].sum()), int(days["orders"].sum())
        return f"there were {was:,} orders, and now there are {are:,}" if are < was and differs(was, are) else None

    first, last = before["day"][0], before["day"][-1]
    # A run without --as-of covers the present, so orders that are missing at the end count as missing.
    end = min(last, as_of.date() if as_of else last) - timedelta(days=SETTLING_DAYS)
    start = first
    if days.height:
        first_now, last_now = days["day"].sort()[0], days["day"].sort()[-1]
        lost = int(before.filter(pl.col("day") < first_now)["orders"].sum())
        rolled = 2 * (last_now - last) >= first_now - first
        if first_now > first and (rolled or lost <= lost_beginning * int(before["orders"].sum())):
            start = first_now + timedelta(days=1)  # A window's first day may be only partly in it.
    (was, spent), (are, spend) = (
        each.filter(pl.col("day").is_between(start, end)).select(pl.sum("orders", "money")).row(0)
        for each in (before, days)
    )
    if differs(was, are):
        return f"from {start} to {end} there were {was:,} orders, and now there are {are:,}"
    if spent and differs(was, was * spend / spent):
        return f"from {start} to {end} the orders came to {spent:,.2f}, and now they come to {spend:,.2f}"
    return None


def lost_items(baseline: Baseline, provenance: Provenance) -> str | None:
    was, are = baseline.unlisted_share, provenance.unlisted_share
    if was is None or are is None or are - was <= UNLISTED_RISE:
        return None
    return f"{percent(was)} of the events matched no item, and now {percent(min(are, 1))} do"


def many_gone(turnover: Turnover, share: float = CHANGED_SHARE) -> str | None:
    gone, listed = len(turnover.gone), len(turnover.gone) + turnover.stayed.height
    return f"{gone:,} of the {listed:,} users are gone" if gone > max(share * listed, CHANGED_COUNT) else None


def other_ids(turnover: Turnover) -> str | None:
    stayed = turnover.stayed.height
    fewer = stayed + min(len(turnover.gone), turnover.arrived.height)
    return (
        f"only {stayed:,} of their user ids are the same" if fewer >= FEWEST_COMPARED and 2 * stayed < fewer else None
    )


def other_first_orders(turnover: Turnover) -> str | None:
    """Two applications may well both count their users from 1, but those users did not first order at one time."""
    # A rolling window has lost the first orders from before its beginning.
    both = turnover.stayed.drop_nulls()
    within = both.filter(pl.col("then") >= pl.col("now").min())
    if within.height < FEWEST_COMPARED:
        # Neither can a window roll past all of them overnight.
        within = both
    if within.height < FEWEST_COMPARED:
        return None
    offset = (pl.col("now") - pl.col("then")).median()  # A copy may keep its times in another zone.
    within = within.with_columns(
        pl.when(offset.abs() <= WIDEST_TIME_ZONE).then(pl.col("now") - offset).otherwise("now")
    )
    for leeway in (timedelta(0), timedelta(days=1)):  # An edited query may take its time from another column.
        agree, by_chance = within.select(
            ((pl.col("then") - pl.col("now").shift(step)).abs() <= leeway).mean().alias(str(step)) for step in (0, 1)
        ).row(0)
        if agree > by_chance + BEYOND_CHANCE or (agree >= 0.5 and not leeway):
            return None
    return f"of {counted(within.height, 'user')} with the same id, most have another date for their first order"


def first_run_warnings(outline: Outline, reading: Reading) -> list[str]:
    """With no earlier run to compare with, these are the signs of a wrong join."""
    if outline.days is None:
        return []
    events, repeated = (int(outline.days[name].sum()) for name in ("events", "repeat"))
    strangers, warnings = reading.left_out["event", UNKNOWN_USERS], []
    if repeated > REPEATED_SHARE * events:
        warnings.append(
            f"{percent(repeated / events).capitalize()} of the events repeat another exactly. If a join in the "
            "[events] query repeats rows, revenue is too high."
        )
    if strangers > events:
        warnings.append(
            f"Most events ({percent(strangers / (strangers + events))}) match no user. Check that events.user_id and "
            "users.id are the same ids."
        )
    if events and 2 * reading.unlisted > events:
        warnings.append(
            f"Most events ({percent(min(reading.unlisted / events, 1))}) match no item. Check that events.item_id and "
            "items.id are the same ids."
        )
    return warnings
