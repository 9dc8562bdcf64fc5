"""Datasets made in memory, by the same cleaning as those from a database."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from analytics.analyses.registry import ANALYSES
from analytics.config.settings import Run
from analytics.engine.bounds import until
from analytics.engine.extract import Extract
from analytics.engine.in_memory import InMemory
from analytics.engine.pipeline import analyse
from analytics.engine.reading import assemble
from analytics.results import archive

PRESENT = datetime(2030, 1, 1)


def reading(users=None, events=None, items=None, as_of=None, jobs=1):
    given = {"users": users, "events": events, "items": items}
    frames = {name: pl.DataFrame(frame) for name, frame in given.items() if frame is not None}
    if "users" in frames and "id" not in frames["users"]:
        frames["users"] = frames["users"].with_columns(id=pl.int_range(pl.len()))
    found = until(assemble(Extract(frames, {}, []), pl.Series(dtype=pl.Int64)), as_of, PRESENT)
    return replace(found, data=replace(found.data, jobs=jobs))


def dataset(**relations):
    return reading(**relations).data


def result(name, found, earlier=None, **settings):
    """Run one analysis on a `reading`."""
    population = InMemory(found, Run(), lambda table, columns: (earlier or {}).get(table))
    return analyse(ANALYSES[name], ANALYSES[name].settings().updated(settings), population, None, refit=False)


def stored(model):
    """The model as a later run loads it."""
    return archive.load_model(type(model), archive.dump_model(model))
