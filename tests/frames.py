"""Datasets made in memory, by the same cleaning as those from a database."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from analytics.config.settings import SECTIONS, Run
from analytics.engine import reading as read
from analytics.engine.in_memory import InMemory
from analytics.engine.pipeline import analyse

PRESENT = datetime(2030, 1, 1)


def reading(users=None, events=None, items=None, as_of=None, jobs=1):
    given = {"users": users, "events": events, "items": items}
    frames = {name: pl.DataFrame(frame) for name, frame in given.items() if frame is not None}
    if "users" in frames and "id" not in frames["users"]:
        frames["users"] = frames["users"].with_columns(id=pl.int_range(pl.len()))
    found = read.until(read.assemble(read.Extract(frames, {}, []), pl.Series(dtype=pl.Int64)), as_of, PRESENT)
    return replace(found, data=replace(found.data, jobs=jobs))


def dataset(**relations):
    return reading(**relations).data


def result(name, found, earlier=None, **settings):
    """Run one analysis on a `reading`."""
    feed = InMemory(found, Run(), lambda tables: earlier or {})
    return analyse(name, SECTIONS[name]().updated(settings), feed, None, refit=False)
