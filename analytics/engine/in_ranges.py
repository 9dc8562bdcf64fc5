"""All users, a range at a time. Only the sample is ever held whole."""

from collections import Counter
from dataclasses import replace
from functools import partial

import polars as pl

from analytics.analyses.declaration import AnyAnalysis, ItsFigures
from analytics.analyses.model import Scored, Scorer
from analytics.analyses.registry import ANALYSES
from analytics.dataset import Dataset
from analytics.db import values
from analytics.db.database import subquery
from analytics.engine.bounds import Bounds
from analytics.engine.extract import key_column
from analytics.engine.population import Earlier, ForUsers, Population, sample_share, stacked
from analytics.engine.range_tasks import Census, Delivery, Part, RangeReader, RangeWork, census
from analytics.engine.reader import Reader
from analytics.engine.reading import Reading
from analytics.engine.workers import Mapper
from analytics.errors import AnalyticsError
from analytics.ids import id_text, rows_of
from analytics.results import publish
from analytics.results.outline import Outline
from analytics.results.result import Staged
from analytics.results.store import Store


class InRanges(Population):
    def __init__(self, reader: Reader, mapper: Mapper, store: Store | None, delivery: Delivery):
        self._map, self._store, self._delivery = mapper, store, delivery
        self._parts = _cut(reader)
        jobs = reader.cores
        if reader.run.cluster != "serial":  # A worker has its own idea of how many tasks to run at once.
            reader = replace(reader, run=reader.run.updated({"jobs": 1}))

        dated = True
        counts: list[Census] = mapper(partial(census, reader, dated), self._parts)
        if any(each.has_times for each in counts) and not any(each.timed for each in counts):
            dated = False
            counts = mapper(partial(census, reader, dated), self._parts)
        _refuse_unlike_ids(reader, counts)
        bounds = Bounds.settle([each.spread for each in counts], reader.run.as_of, reader.started_at)
        self._ranges = RangeReader(reader, dated, bounds)

        share = sample_share(sum(each.users for each in counts), sum(each.spread.events for each in counts), reader.run)
        sampled: list[tuple[Reading, Outline]] = mapper(partial(self._ranges.sample, share), self._parts)
        samples, self._outline = [sample for sample, _ in sampled], Outline.stacked([outline for _, outline in sampled])
        data = replace(_joined([sample.data for sample in samples]), jobs=jobs)
        item_kind = next((each for each in samples if each.data.items.height), samples[0]).id_kinds["item"]
        id_kinds = {"user": next((each.user_kind for each in counts if each.user_kind), "integer"), "item": item_kind}
        left_out = sum((sample.left_out for sample in samples), Counter[tuple[str, str]]())
        self.reading = replace(
            samples[0],
            data=data,
            id_kinds=id_kinds,
            left_out=left_out,
            strays=[stray for sample in samples for stray in sample.strays],
            unlisted=sum(sample.unlisted for sample in samples),
            columns=frozenset().union(*(sample.columns for sample in samples)),
        )
        self.fitted_on, self.earlier = data, Earlier(reader.databases.published)
        self._made_by: dict[str, RangeWork] = {}

    def outline(self, *, with_events: bool) -> Outline:
        return self._outline

    def admit(self, rows_a_user: int) -> None:
        """A range's rows always fit."""

    def _work(self, analysis: AnyAnalysis) -> RangeWork:
        computed = {table: rows for table, rows in self.earlier.computed.items() if table in analysis.builds_on}
        reads = (analysis.reads, *(each for table in computed for each in self._made_by[table].reads))
        return RangeWork(self._ranges, analysis, reads, replace(self.earlier, computed=computed))

    def survey(self, analysis: AnyAnalysis, question: ForUsers) -> pl.DataFrame:
        surveyed: list[pl.DataFrame | None] = self._map(partial(self._work(analysis).survey, question), self._parts)
        return pl.concat([frame for frame in surveyed if frame is not None], rechunk=True)

    def score(self, analysis: AnyAnalysis, scorer: Scorer[ItsFigures]) -> tuple[Scored, Staged]:
        work, staging = self._work(analysis), ""
        per_user = [table.name for table in analysis.tables if table.by_user]
        if self._store and self._delivery == "stage" and per_user:
            staging = publish.open_staging(self._store, analysis.name, per_user, self.reading.id_kinds)
        answers = self._map(partial(work.score, scorer, self._delivery, staging), self._parts)
        built_on = [table for table in per_user if any(table in each.builds_on for each in ANALYSES.values())]
        self.earlier = self.earlier.after({table: partial(work.rows_again, scorer, table) for table in built_on})
        self._made_by |= dict.fromkeys(built_on, work)
        rows = {table: sum(counts.get(table, 0) for _, counts in answers) for table in per_user}
        tables = stacked(scored.tables for scored, _ in answers)
        scored = Scored(
            {table: frame.sort("user_id", maintain_order=True) for table, frame in tables.items()},
            stacked(scored.tallies for scored, _ in answers),
        )
        return scored, Staged(staging, {} if self._delivery == "return" else rows)


def _cut(reader: Reader) -> list[Part]:
    """The database does the sorting, so the ranges are in its own order, whatever the ids and their collation."""
    relation = "users" if "users" in reader.queries else "events"
    with (
        reader.databases.source() as db,
        db.explained(f"The [{relation}] query failed", "Correct it in the config file."),
    ):
        key = f"q.{db.quote(key_column(relation, db.describe(reader.queries[relation])))}"
        ids = f"select distinct {key} as id from {subquery(reader.queries[relation])} q where {key} is not null"
        numbered = f"select id, row_number() over (order by id) - 1 as place from ({ids}) d"
        firsts = db.execute(
            f"select id from ({numbered}) n where place > 0 and place % {reader.run.range_users} = 0 order by place"
        )
    edges = [None, *(first for (first,) in firsts), None]
    return [(number, (edges[number], edges[number + 1])) for number in range(len(edges) - 1)]


def _refuse_unlike_ids(reader: Reader, counts: list[Census]) -> None:
    """If the database sorts the two id columns differently, events land in a range without their user."""
    unlike = len({each.user_kind for each in counts} - {None}) > 1
    strangers = [stranger for each in counts for stranger in each.strangers][:5000]
    if strangers and not unlike and len(counts) > 1 and "users" in reader.queries:
        with reader.databases.source() as db, db.explained("The [users] query failed"):
            kinds = db.describe(reader.queries["users"])
            key = key_column("users", kinds)
            where = f"q.{db.quote(key)} in ({', '.join(map(db.literal, strangers))})"
            found = values.ids(db.read(reader.queries["users"], {key: kinds[key]}, where)[key], "users.id")
        unlike = bool(id_text(found).is_in(id_text(pl.Series(strangers)).implode()).any())
    if unlike:
        raise AnalyticsError(
            "The users cannot be cut into ranges, as users.id and events.user_id do not sort alike. "
            "Cast both to one type and collation in their queries."
        )


def _joined(parts: list[Dataset]) -> Dataset:
    """One dataset, in the order that reading them together would have given."""
    catalogues = [part.items for part in parts if part.items.height] or [parts[0].items]
    items = pl.concat(catalogues, how="vertical_relaxed").unique("id", keep="first").sort("id")
    guests = _joined_guests(parts, items)
    parts = [part for part in parts if part.users.height] or parts[:1]
    users = pl.concat([part.users for part in parts], how="diagonal_relaxed").sort("id")
    events = pl.concat(
        part.events.with_columns(
            user=rows_of(part.users["id"], users["id"]).gather(part.events["user"]),
            item=rows_of(part.items["id"], items["id"]).gather(part.events["item"]),
        )
        for part in parts
    )
    if not events["user"].is_sorted():
        events = events.sort("user", maintain_order=True)
    new_order = (pl.col("order").diff() != 0) | (pl.col("user").diff() != 0)
    events = events.with_columns(order=new_order.fill_null(True).cast(pl.Int32).cum_sum() - 1)
    return replace(parts[0], users=users, events=events.rechunk(), items=items, guests=guests)


def _joined_guests(parts: list[Dataset], items: pl.DataFrame) -> pl.DataFrame:
    """Those with a null id are all in the first range, and those with a stand-in in the range where it sorts."""
    guests = pl.concat(
        part.guests.with_columns(item=rows_of(part.items["id"], items["id"]).gather(part.guests["item"]), part=number)
        for number, part in enumerate(parts)
    )
    firsts = [pl.col(name).min().over("part", "order") for name in ("occurred_at", "position") if name in guests]
    guests = guests.sort(*firsts, "part", "order", maintain_order=True)
    return guests.with_columns(order=pl.struct("part", "order").rle_id().cast(pl.Int32)).drop("part")
