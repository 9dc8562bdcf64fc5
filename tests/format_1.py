"""Results as the first release left them, on any database. On SQLite, the fixtures are the real thing."""

import json

COLUMNS = {
    "t0": ["country_code", "country", "region", "city", "latitude", "longitude", "time_zone"],
    "t1": ["gender", "probability_female"],
    "t2": ["segment_id", "previous_segment_id"],
}


def downgrade(database):
    """Takes out what format 2 added. The view has the columns of the analyses that have run, and no others."""
    tables = {"t0": "analytics_locations", "t1": "analytics_genders", "t2": "analytics_user_segments"}
    tables = {alias: table for alias, table in tables.items() if database.execute(f"select 1 from {table} limit 1")}
    everyone = " union ".join(f"select user_id from {table}" for table in tables.values())
    columns = ", ".join(f"{alias}.{column} as {column}" for alias in tables for column in COLUMNS[alias])
    joins = " ".join(f"left join {table} {alias} on {alias}.user_id = u.user_id" for alias, table in tables.items())
    unused = {"analytics_user_ids", "analytics_locations", "analytics_forecasts"} - set(tables.values())
    with database.open() as db:
        db.execute("drop view analytics_users")
        db.execute(
            f"create view analytics_users as select u.user_id, {columns}, s.name as segment from ({everyone}) u "
            f"{joins} left join analytics_segments s on s.id = t2.segment_id"
        )
        for table in unused:
            db.execute(f"drop table {table}")
        db.execute("alter table analytics_runs drop column baseline")
        db.execute("delete from analytics_runs where analysis = 'migration' or analysis like 'segment %'")
        db.execute("update analytics_runs set format_version = 1")
        claims = db.quote("tables")
        for row, claimed in db.execute(f"select id, {claims} from analytics_runs where {claims} is not null"):
            kept = {table: rows for table, rows in json.loads(claimed).items() if f"analytics_{table}" not in unused}
            db.execute(f"update analytics_runs set {claims} = ? where id = {row}", [json.dumps(kept)])
