"""What a run would make of the queries, and an account of every row that they leave out. This is what scans."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import polars as pl

from analytics.analyses.registry import ANALYSES
from analytics.config.file import Config
from analytics.config.settings import Run, Source
from analytics.dataset import Zones, now
from analytics.db.database import Database
from analytics.discovery.findings import Discovery, Tally
from analytics.discovery.infer.states import counts_of
from analytics.discovery.query import Select
from analytics.discovery.schema.meanings import spelled
from analytics.engine.bounds import until
from analytics.engine.extract import Extract, extract
from analytics.engine.pipeline import check
from analytics.engine.population import sample_share
from analytics.engine.reading import Reading, assemble
from analytics.engine.unsettled import waiting_for
from analytics.errors import AnalyticsError, BadColumn
from analytics.wording import counted, percent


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
    #: For each analysis, None if the data allows it, else why not.
    obstacles: dict[str, str | None] = field(default_factory=dict)
    #: Values that a run will refuse.
    problems: list[str] = field(default_factory=list)

    def leave_out(self, relation: str, rows: int, why: str) -> None:
        if rows:
            self.left_out.append({"relation": relation, "rows": int(rows), "why": why})

    def sentences(self) -> list[str]:
        said = [f"Left out {counted(each['rows'], each['relation'][:-1])} {each['why']}." for each in self.left_out]
        if self.guest_share is not None:
            what = "revenue" if self.totals["revenue"] else "events"
            said.append(f"Guests account for {percent(self.guest_share)} of the {what}.")
        if self.first_event and self.last_event:
            said.append(f"Events run from {self.first_event:%Y-%m-%d} to {self.last_event:%Y-%m-%d}.")
        return said


def zones_of(config: Config, run: Run) -> Zones:
    return Zones(config.section("database", Source).time_zone, run.time_zone)


def gather(db: Database, found: Discovery, config: Config, run: Run, forgotten: pl.Series) -> Evidence:
    """`config`, `run` and `forgotten` are as a run would have them."""
    evidence = Evidence()
    with db.explained(f"Cannot total {db.label}"), db.snapshot():
        rows = extract(db, found.queries, [analysis.reads for analysis in ANALYSES.values()], limits={})
        for relation in ("users", "events"):
            select = found.selects.get(relation)
            if select and not select.grouped:
                _count_conditions(db, select, relation, evidence)
        if found.lineless_orders:
            evidence.leave_out("orders", db.execute(found.lineless_orders.text())[0][0], "with no lines")
        evidence.states = [state for tally in found.tallies if tally.is_telling for state in _states(db, tally)]

    reading = until(_usable(rows, forgotten, zones_of(config, run), evidence.problems), run.as_of, now())
    data, (users, orders, events, revenue) = reading.data, reading.data.totals
    items = rows.frames["items"].height if "items" in rows.frames else 0
    revenue = None if revenue is None else round(revenue, 2)
    evidence.totals = {"users": users, "orders": orders, "events": events, "items": items, "revenue": revenue}
    guests = data.guest_totals
    evidence.totals["guest_revenue"] = None if guests.revenue is None else round(guests.revenue, 2)
    for (noun, why), count in sorted(reading.left_out.items()):
        evidence.leave_out(f"{noun}s", count, why)
    if guests.events:
        evidence.guest_share = (guests.revenue or 0) / revenue if revenue else guests.events / events
    if data.dated:
        moments = data.local(pl.col("occurred_at"))
        everyone = pl.concat(each.select("occurred_at") for each in (data.events, data.guests))
        evidence.first_event, evidence.last_event = everyone.select(a=moments.min(), b=moments.max()).row(0)
    evidence.obstacles = _obstacles(reading, config, run)
    waiting = waiting_for(found.status, ANALYSES.values())
    evidence.obstacles |= {
        name: "It waits for an open choice." for name in waiting if evidence.obstacles.get(name, "") is None
    }
    return evidence


def _usable(rows: Extract, forgotten: pl.Series, zones: Zones, problems: list[str]) -> Reading:
    """The rest still has totals where a run would stop at a column."""
    while True:
        try:
            return assemble(rows, forgotten, zones=zones)
        except BadColumn as error:
            relation, _, column = error.where.partition(".")
            if column == "user_id" or str(error) in problems:
                raise
            problems.append(str(error))
            frame = rows.frames[relation]
            rows.frames[relation] = frame.unique("id", keep="first") if column == "id" else frame.drop(column)


def _count_conditions(db: Database, select: Select, relation: str, evidence: Evidence) -> None:
    """Each row is put down to the first condition that it fails."""
    conditions = [each for each in select.conditions if not each.rechecked]
    if conditions:
        cases = " ".join(f"when ({each.sql}) is not true then {place}" for place, each in enumerate(conditions))
        failed = f"select case {cases} end as failed from {select.tables}"
        counts = db.execute(f"select failed, count(*) from ({failed}) q where failed is not null group by failed")
        for place, rows in sorted(counts):
            evidence.leave_out(relation, rows, conditions[place].why)


def _states(db: Database, tally: Tally) -> list[dict[str, Any]]:
    counts = counts_of(db, tally.rows, tally.expression)
    return [
        {"column": tally.subject, "value": spelled(value), "rows": rows, "counted": value in tally.counted}
        for value, rows in sorted(counts.items(), key=lambda each: (-each[1], spelled(each[0])))
    ]


def _obstacles(reading: Reading, config: Config, run: Run) -> dict[str, str | None]:
    data = replace(reading.data, seed=run.seed)
    sample = data.share(sample_share(data.users.height, data.events.height, run))
    obstacles: dict[str, str | None] = {}
    for name, analysis in ANALYSES.items():
        try:
            check(analysis, config.section(name, analysis.settings), sample, reading)
            obstacles[name] = None
        except AnalyticsError as reason:
            obstacles[name] = str(reason)
    return {name: why for name, why in obstacles.items() if ANALYSES[name].help}
