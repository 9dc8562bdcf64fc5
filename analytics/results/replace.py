"""Making a table hold the rows of a staging table, by touching only those that differ."""

from collections.abc import Sequence

from analytics.analyses.declaration import Table
from analytics.results import references
from analytics.results.store import Store


def replace_rows(store: Store, table: Table, staging: str, id_kinds: dict[str, str]) -> None:
    """Call within a transaction. Refuses if a row that would go or change is referred to."""
    db, name = store.db, store.name(table.name)
    listed = ", ".join(map(db.quote, table.columns))
    insert = f"insert into {name} ({listed}) select {listed} from {staging} s"
    [(held,)] = db.execute(f"select count(*) from {name}")
    if not held:
        db.execute(insert)
        return

    def changed(columns: Sequence[str]) -> str:
        kinds = {db.quote(column): id_kinds.get(table.columns[column], table.columns[column]) for column in columns}
        return f"({' or '.join(db.differs(f't.{each}', f's.{each}', kind) for each, kind in kinds.items()) or '1 = 0'})"

    values = [column for column in table.columns if column not in table.key]
    same_key = " and ".join(f"t.{column} = s.{column}" for column in map(db.quote, table.key))
    staged, found = f"select 1 from {staging} s where {same_key}", f"t.{db.quote(table.key[0])}"
    db.prepare_comparing(staging, table.key)
    # One pass tells which of the three statements are needed. On most nights, not all are.
    [(wanted, kept, altered)] = db.execute(
        f"select count(*), count({found}), count(case when {changed(values)} then {found} end) "
        f"from {staging} s left join {name} t on {same_key}"
    )
    if kept < held:
        references.delete(store, table.name, f"not exists ({staged})", id_kinds)
    if altered:
        references.refuse_changing(store, table.name, lambda columns: f"exists ({staged} and {changed(columns)})")
        db.update_rows(store.prefix + table.name, staging, values, f"{same_key} and {changed(values)}")
    if kept < wanted:
        db.execute(f"{insert} where not exists (select 1 from {name} t where {same_key})")
