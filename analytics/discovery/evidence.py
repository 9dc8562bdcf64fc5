"""The totals that the queries give, and an account of every row that they leave out. This is what scans."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from analytics.analyses.registry import ANALYSES
from analytics.dataset import PROFILE_COLUMNS, rows_of
from analytics.db import values
from analytics.db.database import Database
from analytics.discovery.findings import Discovery, Tally
from analytics.discovery.infer.states import counts_of, spelled
from analytics.discovery.query import Select
from analytics.discovery.schema import vocabulary
from analytics.errors import AnalyticsError
from analytics.wording import counted, percent

TOTALLED = ("user_id", "occurred_at", "order_id", "amount")


@dataclass
class Evidence:
    totals: dict[str, Any] = field(default_factory=dict)
    #: Each with `column`, `value`, `rows` and `counted`.
    states: list[dict[str, Any]] = field(default_factory=list)
    #: Each with `relation`, `rows` and `why`.
    left_out: list[dict[str, Any]] = field(default_factory=list)
    guest_share: float | None = None
    first_event: datetime | None = None
    last_event: datetime | None = None
    order_totals: float | None = None
    #: For each analysis, None if the data allows it, else why not.
    obstacles: dict[str, str | None] = field(default_factory=dict)
    #: Values that a run will refuse.
    problems: list[str] = field(default_factory=list)

    def leave_out(self, relation: str, rows: int, why: str) -> None:
        if rows:
            self.left_out.append({"relation": relation, "rows": int(rows), "why": why})

    def sentences(self, order_total: str) -> list[str]:
        said = [f"Left out {counted(each['rows'], each['relation'][:-1])} {each['why']}." for each in self.left_out]
        if self.guest_share is not None:
            said.append(f"Guests account for {percent(self.guest_share)} of the events.")
        if self.first_event and self.last_event:
            said.append(f"Events run from {self.first_event:%Y-%m-%d} to {self.last_event:%Y-%m-%d}.")
        if self.order_totals is not None and (revenue := self.totals["revenue"]) is not None:
            gap = self.order_totals - revenue
            verdict = (
                "they agree" if abs(gap) < 0.005 else f"{gap:+,.2f} is shipping, tax or adjustments, or is missing"
            )
            said.append(
                f"Order totals ({order_total}) sum to {self.order_totals:,.2f} and lines to {revenue:,.2f}: {verdict}."
            )
        return said


def gather(db: Database, found: Discovery) -> Evidence:
    evidence, queries = Evidence(), found.queries
    with db.explained(f"Cannot total {db.label}"), db.snapshot():
        users = values.ids(db.read(queries["users"], _kinds(db, queries["users"], ("id",)))["id"], "users.id")
        evidence.totals = {"users": len(users), "orders": 0, "events": 0, "items": 0, "revenue": None}
        known = users.drop_nulls().unique()
        evidence.leave_out("users", users.null_count(), "with no id")
        if len(known) < users.count():
            sample = users.filter(users.is_duplicated()).drop_nulls()[0]
            evidence.problems.append(f"users.id has duplicate ids, such as {sample!r}. Select each once.")
        for relation in ("users", "events"):
            select = found.selects.get(relation)
            if select and not select.grouped:
                _count_conditions(db, select, relation, evidence)
        if "items" in queries:
            items = found.selects["items"]
            catalogue = Select(items.sql, items.source, conditions=items.conditions) if items.grouped else items
            count = f"count(distinct {items.columns['id']})" if items.grouped else "count(*)"
            evidence.totals["items"] = db.execute(catalogue.selecting({"item_count": count}).text())[0][0]
        if "events" in queries:
            _total_events(db, found, known, evidence)
        for tally in found.tallies:
            evidence.states += _states(db, tally)
        evidence.obstacles = _obstacles(found, evidence)
    return evidence


def _kinds(db: Database, sql: str, wanted: tuple[str, ...]) -> dict[str, str]:
    return {name: kind for name, kind in db.describe(sql).items() if name in wanted}


def _count_conditions(db: Database, select: Select, relation: str, evidence: Evidence) -> None:
    """Each row is put down to the first condition that it fails."""
    conditions = [each for each in select.conditions if not each.rechecked]
    if conditions:
        cases = " ".join(f"when ({each.sql}) is not true then {place}" for place, each in enumerate(conditions))
        failed = f"select case {cases} end as failed from {select.tables}"
        counts = db.execute(f"select failed, count(*) from ({failed}) q where failed is not null group by failed")
        for place, rows in sorted(counts):
            evidence.leave_out(relation, rows, conditions[place].why)


def _total_events(db: Database, found: Discovery, users: pl.Series, evidence: Evidence) -> None:
    sql = found.queries["events"]
    events = db.read(sql, _kinds(db, sql, TOTALLED))
    owners = values.ids(events["user_id"], "events.user_id")
    known = rows_of(values.like(owners, users), users).is_not_null()
    strangers = owners.filter(~known)
    guests = strangers.is_null() | values.text(strangers).str.strip_chars().str.to_lowercase().is_in(
        vocabulary.GUEST_IDS
    )
    evidence.leave_out("events", int(guests.sum()), "with no user (guests)")
    evidence.leave_out("events", int((~guests).sum()), "of users who are not in [users]")
    evidence.guest_share = int(guests.sum()) / events.height if guests.any() else None
    events = events.filter(known)
    orders = events["order_id"] if "order_id" in events else pl.repeat(None, events.height, eager=True)
    evidence.totals |= {"events": events.height, "orders": orders.drop_nulls().n_unique() + orders.null_count()}
    try:
        if "amount" in events:
            evidence.totals["revenue"] = round(float(values.numbers(events["amount"], "events.amount").sum()), 2)
        if "occurred_at" in events:
            moments = values.times(events["occurred_at"], "events.occurred_at")
            evidence.first_event, evidence.last_event = (
                moments.to_frame().select(first=pl.first().min(), last=pl.first().max()).row(0)
            )
            if evidence.first_event:
                evidence.leave_out(
                    "events", moments.null_count(), "with no usable date (in a run; the totals include them)"
                )
    except AnalyticsError as error:
        evidence.problems.append(str(error))
    if found.lineless_orders:
        evidence.leave_out("orders", db.execute(found.lineless_orders.text())[0][0], "with no lines")
    if total := found.order_total:
        lines = found.selects["events"].selecting({"order_id": total.key, "total": total.amount}).text()
        summed = db.execute(f"select sum(total) from (select distinct order_id, total from ({lines}) a) b")[0][0]
        evidence.order_totals = None if summed is None else round(float(summed), 2)


def _states(db: Database, tally: Tally) -> list[dict[str, Any]]:
    counts = counts_of(db, tally.rows, tally.expression)
    return [
        {"column": tally.subject, "value": spelled(value), "rows": rows, "counted": value in tally.counted}
        for value, rows in sorted(counts.items(), key=lambda each: (-each[1], spelled(each[0])))
    ]


def _obstacles(found: Discovery, evidence: Evidence) -> dict[str, str | None]:
    profile = found.selects["users"].columns
    events = found.selects["events"].columns if evidence.totals["events"] else {}
    features = set(profile) - {"id", *PROFILE_COLUMNS}
    items = found.selects["items"].columns if "items" in found.selects else {}
    ordered = evidence.first_event is not None or "position" in events
    needs = {
        "gender": (profile.keys() & {"first_name", "full_name", "gender"}, "users have no name"),
        "locate": ("ip" in profile, "users have no IP address"),
        "segment": (events or features, "there are no events and no numeric columns"),
        "similar": ("item_id" in events or features, "events have no items, and users no numeric columns"),
        "recommend": ("item_id" in events, "events have no items"),
        "next-order": (
            "item_id" in events and "category" in items and ordered,
            "it needs categories and events in order",
        ),
        "forecast": (evidence.first_event, "events have no dates"),
    }
    return {
        name: None if met else why
        for name, (met, why) in needs.items()
        if name.replace("-", "_") in ANALYSES or name in ANALYSES
    }
