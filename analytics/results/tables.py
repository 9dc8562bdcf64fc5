"""Our tables in SQL: those of the analyses, and the two that keep the books."""

from analytics.analyses.declaration import Table
from analytics.analyses.registry import RESULT_TABLES
from analytics.db.database import Database

FORGOTTEN = Table(
    "forgotten", key=("user_id",), columns={"user_id": "user", "forgotten_at": "time", "format_version": "integer"}
)
RUNS = Table(
    "runs",
    key=("id",),
    columns={
        "id": "integer",
        "format_version": "integer",
        "analysis": "text",
        "status": "text",
        "started_at": "time",
        "finished_at": "time",
        "source": "text",
        "as_of": "time",
        "settings": "text",
        "versions": "text",
        "tables": "text",
        "id_kinds": "text",
        "summary": "text",
        "notes": "text",
        "warnings": "text",
        "seen_until": "time",
        "model": "blob",
    },
)
TABLES = RESULT_TABLES | {FORGOTTEN.name: FORGOTTEN, RUNS.name: RUNS}
USER_TABLES = [name for name, table in RESULT_TABLES.items() if table.by_user]
#: The view, and the tables that it shows.
VIEW = "users"
IN_VIEW = {name: table for name, table in RESULT_TABLES.items() if table.in_view}


def definition(db: Database, table: Table, id_kinds: dict[str, str], *, keyed: bool = True, **more: str) -> str:
    """What follows the name in CREATE TABLE."""
    kinds = {name: id_kinds.get(kind, kind) for name, kind in {**table.columns, **more}.items()}
    parts = [f"{db.quote(name)} {db.sql_type(kind)}" for name, kind in kinds.items()]
    key = table.key if keyed else ()
    if key:
        parts.append(f"primary key ({', '.join(map(db.quote, key))})")
    return f"({', '.join(parts)}) {db.table_options([kinds[name] for name in key])}"
