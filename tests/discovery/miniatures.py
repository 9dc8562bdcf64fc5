"""Small databases written as text, and a check of what discovery makes of them.

A table is `[name] column, column` and then a line for each row, or rows joined by ` / `. Types follow from the
values; `name:type` sets one, `*name` is the primary key and `name>table.column` a foreign key. An empty field is NULL.
A line that starts with `+` continues the one above.
"""

import csv
import re
from datetime import datetime

import polars as pl
import pytest

from analytics.analyses.registry import ANALYSES
from analytics.config.file import Config
from analytics.config.settings import Run
from analytics.dataset import now
from analytics.db import urls
from analytics.db.connect import open_database
from analytics.discovery.proposal import propose
from analytics.engine.bounds import until
from analytics.engine.extract import extract
from analytics.engine.reading import assemble

TABLE = re.compile(r"^\s*\[(.+?)\] (.+)((?:\n(?!\s*\[).*)*)", re.MULTILINE)
TYPES = {
    r"-?(0|[1-9]\d{0,17})": "bigint",
    r"-?(0|[1-9]\d*)(\.\d+)?": "decimal(14, 4)",
    r"\d{4}-\d\d-\d\d( [\d:]+)?": "timestamp null",
    r"true|false": "boolean",
}


def _type(database, written, values):
    if written == "uuid" and database.kind == "mysql":  # Unlike MariaDB, it has no such type.
        return "char(36)"
    if written:
        special = {"uuid": {"sqlite": "text"}, "blob": {"postgresql": "bytea", "mysql": "varbinary(16)"}}
        special |= {"text": {"mysql": "varchar(200)"}, "money": {"sqlite": "real", "mysql": "decimal(9, 2)"}}
        return special.get(written, {}).get(database.dialect, "timestamp null" if written == "time" else written)
    given = [value for value in values if value]
    fitting = (name for pattern, name in TYPES.items() if given and all(re.fullmatch(pattern, v) for v in given))
    return next(fitting, "varchar(200)")


def _value(db, text, sql_type):
    if not text:
        return "null"
    if sql_type in ("blob", "bytea", "varbinary(16)"):
        return db.literal(bytes.fromhex(text))
    return text if sql_type == "boolean" else db.literal("" if text == "''" else text)


def build(database, text):
    with database.open() as db, db.transaction():
        for name, heading, body in TABLE.findall(re.sub(r",\n\s*\+ ", ", ", text)):
            lines = filter(str.strip, re.split(r"\n| / ", body))
            rows = list(csv.reader(map(str.strip, lines), skipinitialspace=True))
            definitions, keys, types = [], [], []
            for place, column in enumerate(heading.split(", ")):
                primary, column, written, parent = re.fullmatch(r"(\*?)([^:>]+):?([^>]*)>?(.*)", column).groups()
                types.append(_type(database, written, [row[place] for row in rows]))
                definitions.append(f"{db.quote(column)} {types[-1]}{' primary key' * bool(primary)}")
                if parent:
                    table, key = map(db.quote, parent.split("."))
                    keys.append(f"foreign key ({db.quote(column)}) references {table} ({key})")
            db.execute(f"create table {db.quote(name)} ({', '.join(definitions + keys)})")
            listed = [", ".join(_value(db, *each) for each in zip(row, types, strict=True)) for row in rows]
            if listed:
                db.execute(f"insert into {db.quote(name)} values ({'), ('.join(listed)})")


def proposed(database, **choices):
    with open_database(urls.parse(database.url)) as db:
        return propose(db, Config(), Run(), choices, pl.Series(dtype=pl.String))


def dataset(database, queries):
    with open_database(urls.parse(database.url)) as db:
        rows = extract(db, queries, [each.reads for each in ANALYSES.values()], {})
    return until(assemble(rows, pl.Series(dtype=pl.Int64)), None, now()).data.facts


def check(database, text, asks=(), choices=None, **expected):
    """Totals must be the same in the evidence, by SQL on the written queries, and in what a run reads."""
    build(database, text)
    proposal = proposed(database, **(choices or {}))
    shown = "\n".join([*proposal.found.grounds, *map(str, proposal.found.guesses), *proposal.queries.values()])
    assert [choice.option for choice in proposal.open_choices] == list(asks), shown
    assert not proposal.evidence.problems
    data = dataset(database, proposal.found.queries)
    totals = proposal.totals
    assert data.users.height == totals["users"]
    if "events" in proposal.queries:
        money = "sum(amount)" if totals["revenue"] is not None else "null"
        [(rows, revenue)] = database.execute(f"select count(*), {money} from ({proposal.queries['events']}) q")
        assert rows == totals["events"] == data.totals.events, shown
        if revenue is not None:
            assert float(revenue) == pytest.approx(totals["revenue"], abs=0.006) == data.totals.revenue

    def listed(frame, name):
        return frame[name].to_list() if name in frame else None

    actual = totals | {
        "names": listed(data.items, "name"),
        "categories": listed(data.items, "category"),
        "subcategories": listed(data.items, "subcategory"),
        "available": listed(data.items, "available"),
        "money": proposal.money,
        "features": data.numeric_columns,
        "applications": proposal.found.applications,
        "start": data.dated and data.events.height and datetime.strftime(data.events["occurred_at"].min(), "%Y-%m-%d"),
    }
    actual |= {name: listed(data.users, name) for name in ("id", "first_name", "full_name", "ip", "country", "gender")}
    assert {name: actual[name] for name in expected} == expected, shown
    return proposal
