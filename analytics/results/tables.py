"""The result tables: their keys, their columns and the kind of each column."""

from dataclasses import dataclass

from analytics.db.database import Database


@dataclass(frozen=True)
class Table:
    """`user` and `item` stand for the kinds of the application's own ids."""

    key: tuple[str, ...]
    columns: dict[str, str]

    def definition(self, db: Database, id_kinds: dict[str, str], *, keyed: bool = True, **more: str) -> str:
        kinds = {name: id_kinds.get(kind, kind) for name, kind in (self.columns | more).items()}
        parts = [f"{db.quote(name)} {db.sql_type(kind)}" for name, kind in kinds.items()]
        key = self.key if keyed else ()
        if key:
            parts.append(f"primary key ({', '.join(map(db.quote, key))})")
        return f"({', '.join(parts)}) {db.table_options([kinds[name] for name in key])}"


def _table(key: str, **columns: str) -> Table:
    return Table(tuple(key.split()), columns)


TABLES = {
    "genders": _table("user_id", user_id="user", gender="text", probability_female="real", source="text"),
    "locations": _table(
        "user_id",
        user_id="user",
        status="text",
        country_code="text",
        country="text",
        region="text",
        city="text",
        latitude="real",
        longitude="real",
        time_zone="text",
        granularity="text",
    ),
    "segments": _table("id", id="integer", name="text", description="text", size="integer"),
    "user_segments": _table(
        "user_id", user_id="user", segment_id="integer", previous_segment_id="integer", changed_at="time"
    ),
    "similar_users": _table(
        "user_id position", user_id="user", position="integer", similar_user_id="user", similarity="real"
    ),
    "similar_items": _table(
        "item_id position", item_id="item", position="integer", similar_item_id="item", similarity="real"
    ),
    "recommendations": _table(
        "user_id position", user_id="user", position="integer", item_id="item", score="real", reason="text"
    ),
    "next_orders": _table("user_id category", user_id="user", category="key", probability="real"),
    "forecasts": _table(
        "user_id",
        user_id="user",
        churn_probability="real",
        expected_orders="real",
        expected_spend="real",
        reason="text",
        spend_at_risk="real",
    ),
    "forgotten": _table("user_id", user_id="user", forgotten_at="time", format_version="integer"),
    "runs": _table(
        "id",
        id="integer",
        format_version="integer",
        analysis="text",
        status="text",
        started_at="time",
        finished_at="time",
        source="text",
        as_of="time",
        settings="text",
        versions="text",
        tables="text",
        id_kinds="text",
        summary="text",
        notes="text",
        warnings="text",
        seen_until="time",
        model="blob",
    ),
}

#: What the `users` view shows of each table that has one row for each user, as `name: column`.
VIEW = "users"
VIEW_COLUMNS = {
    "genders": {"gender": "gender", "probability_female": "probability_female"},
    "locations": {
        name: name for name in ("country_code", "country", "region", "city", "latitude", "longitude", "time_zone")
    },
    "user_segments": {"segment_id": "segment_id", "previous_segment_id": "previous_segment_id"},
    "forecasts": {
        **{name: name for name in ("churn_probability", "expected_orders", "expected_spend")},
        "forecast_reason": "reason",
    },
}
