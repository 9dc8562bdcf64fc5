"""Our tables in SQL: those of the analyses, and those that keep the books."""

from analytics.analyses.declaration import Lookup, Table
from analytics.analyses.registry import RESULT_TABLES
from analytics.db.database import Database

FORGOTTEN = Table(
    "forgotten", key=("user_id",), columns={"user_id": "user", "forgotten_at": "time", "format_version": "integer"}
)
#: Everyone whom the last run read. The view starts from it.
USER_IDS = Table("user_ids", key=("user_id",), columns={"user_id": "user", "first_order_at": "time"})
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
        "baseline": "text",
    },
    added=("baseline",),
)
TABLES = RESULT_TABLES | {table.name: table for table in (USER_IDS, FORGOTTEN, RUNS)}
USER_TABLES = [*(name for name, table in RESULT_TABLES.items() if table.by_user), USER_IDS.name]
#: Starts the names of the tables that workers fill.
STAGING = "staging_"
#: The view, and the tables that it shows.
VIEW = "users"
IN_VIEW = {name: table for name, table in RESULT_TABLES.items() if table.in_view}
LOOKUPS = [shown for table in IN_VIEW.values() for shown in table.in_view.values() if isinstance(shown, Lookup)]
UNDER_VIEW = list(dict.fromkeys([USER_IDS.name, *IN_VIEW, *(shown.table.name for shown in LOOKUPS)]))


def definition(db: Database, table: Table, id_kinds: dict[str, str], *, keyed: bool = True, **more: str) -> str:
    """What follows the name in CREATE TABLE."""
    kinds = {name: id_kinds.get(kind, kind) for name, kind in {**table.columns, **more}.items()}
    roles = {name: role for name, role in table.columns.items() if role in id_kinds}
    parts = [
        f"{db.quote(name)} {db.id_type(kind, roles[name]) if name in roles else db.sql_type(kind)}"
        for name, kind in kinds.items()
    ]
    key = table.key if keyed else ()
    if key:
        parts.append(f"primary key ({', '.join(map(db.quote, key))})")
    return f"({', '.join(parts)}) {db.table_options([kinds[name] for name in key])}"
