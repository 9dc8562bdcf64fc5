"""What holds for every analysis."""

import inspect
import json
import re
from importlib.resources import files
from pkgutil import iter_modules

import numpy as np
import polars as pl
import pytest
from pydantic import ConfigDict, TypeAdapter

import analytics.analyses
from analytics import Project
from analytics.analyses.model import Context, Model
from analytics.analyses.registry import ANALYSES
from analytics.analyses.registry import RESULT_TABLES as TABLES
from analytics.cli import main
from analytics.engine.pipeline import check
from analytics.errors import NotPossible
from analytics.sample_db.generate import generate
from tests.frames import reading, result, stored

every_analysis = pytest.mark.parametrize("name", ANALYSES)


@pytest.fixture(scope="module")
def relations():
    shop = generate(400, seed=5)
    orders = (
        shop["orders"]
        .filter(state="complete")
        .select("user_id", order_id="id", occurred_at=pl.col("completed_at").cast(pl.String))
    )
    lines = shop["line_items"].select(
        "order_id", "quantity", item_id="product_id", amount=pl.col("price") * pl.col("quantity")
    )
    aisles = shop["aisles"].select(aisle_id="id", subcategory="name", category=pl.col("department_id").cast(pl.String))
    return {
        "users": shop["users"].select(
            "id", "first_name", ip="current_sign_in_ip", signed_up_at=pl.col("created_at").cast(pl.String)
        ),
        "events": orders.join(lines, on="order_id"),
        "items": shop["products"].join(aisles, on="aisle_id").select("id", "name", "category", "subcategory"),
    }


@pytest.fixture(scope="module")
def settings(shop_template):
    special = {"locate": {"geoip": f"{shop_template}/sample-geo.mmdb"}, "recommend": {"model": "ranker", "epochs": 2}}
    return dict.fromkeys(ANALYSES, {}) | special  # noqa: RUF024


@pytest.fixture(scope="module")
def plain(relations, settings):
    return {name: result(name, reading(**relations), **settings[name]) for name in ANALYSES}


def test_every_folder_is_in_the_registry():
    folders = {each.name for each in iter_modules(analytics.analyses.__path__) if each.ispkg}
    assert folders == {analysis.model().__module__.split(".")[2] for analysis in ANALYSES.values()}


@pytest.mark.parametrize("name", [name for name, analysis in ANALYSES.items() if analysis.help])
def test_its_command_and_its_project_method_take_its_settings(name, monkeypatch):
    analysis, method = ANALYSES[name], getattr(Project, name.replace("-", "_"))
    names = list(analysis.settings.model_fields)
    assert set(names) <= {option.name for option in main.commands[name].params}
    assert list(inspect.signature(method).parameters) == ["self", *names, "refit"]
    monkeypatch.setattr(Project, "_compute", lambda self, *given, **changes: (*given, changes))
    given = {setting: f"its {setting}" for setting in names}
    assert method(analytics.connect("app.db"), refit=True, **given) == (analysis, True, given)


@every_analysis
def test_it_has_a_place_in_the_report(name):
    template = (files("analytics.report") / "templates" / "analyses" / f"{name}.html").read_text(encoding="utf-8")
    assert re.search(r"{% macro (who|when|segments|ahead)(_panel)?\(\) %}", template)
    assert re.search(r'{% set section = "(who|when|segments|ahead)" %}', template)
    assert "{% set how_to_enable" in template


@every_analysis
def test_its_declaration_is_complete(name):
    analysis = ANALYSES[name]
    by_user = [table for table in analysis.tables if table.by_user]
    assert analysis.show.table in by_user if by_user else analysis.show is None
    assert all(bool(table.in_view) == (table.key == ("user_id",)) for table in analysis.tables)
    assert analysis.predicts == (analysis.model().backtest.__func__ is not Model.backtest.__func__)
    so_far = [table for each in list(ANALYSES.values())[: list(ANALYSES).index(name) + 1] for table in each.tables]
    for table, columns in analysis.builds_on.items():
        assert TABLES[table] in so_far and TABLES[table].by_user and set(columns) <= TABLES[table].columns.keys()


def test_no_two_analyses_claim_one_name():
    analyses = ANALYSES.values()
    for names in (
        [table.name for each in analyses for table in each.tables],
        [column for table in TABLES.values() for column in table.in_view],
        [each.show.key for each in analyses if each.show],
    ):
        assert len(names) == len(set(names))


def test_the_planted_answers_are_found(plain, relations):
    users = relations["users"].rename({"id": "user_id"})
    assert set(plain["gender"]["genders"].join(users, on="user_id").filter(first_name="Emily")["gender"]) == {"female"}
    places = plain["locate"]["locations"].join(users, on="user_id")
    assert set(places.filter(pl.col("ip").str.starts_with("198.18.1."))["city"]) == {"New York"}
    assert plain["overview"].summary["revenue"] == pytest.approx(relations["events"]["amount"].sum())

    segments = plain["segment"]["user_segments"].select("user_id", "segment_id")
    pairs = (
        plain["similar"]["similar_users"]
        .join(segments, on="user_id")
        .join(segments, left_on="similar_user_id", right_on="user_id")
    )
    by_chance = (segments["segment_id"].value_counts(normalize=True)["proportion"] ** 2).sum()
    assert (pairs["segment_id"] == pairs["segment_id_right"]).mean() > 1.5 * by_chance
    for name, better in (("recommend", "popular"), ("next-order", None), ("forecast", None)):
        judged = plain[name].summary["validation"][0]["models"]
        assert (
            judged["ranker"]["HR@10"] > 1.5 * judged[better]["HR@10"]
            if better
            else max(row.get("AUC") or 0 for row in judged.values()) > 0.75
        )


@every_analysis
def test_tables_have_their_columns_and_keys_and_figures_are_json(plain, name):
    assert plain[name].tables.keys() == {table.name for table in ANALYSES[name].tables}
    for table, rows in plain[name].tables.items():
        assert set(rows.columns) == set(TABLES[table].columns)
        assert rows.height and rows.select(TABLES[table].key).is_unique().all()
        assert all(column.is_finite().all() for column in rows if column.dtype.is_float())
    figures = {key: value for key, value in plain[name].summary.items() if key != "refitted"}
    declared = TypeAdapter(list[ANALYSES[name].figures], config=ConfigDict(extra="forbid", strict=True))
    assert declared.validate_json(json.dumps([figures], allow_nan=False)) == [figures]
    assert list(ANALYSES[name].describe(figures))


@every_analysis
def test_row_order_and_jobs_change_nothing(plain, relations, settings, name):
    shuffled = {relation: rows.sample(fraction=1, shuffle=True, seed=1) for relation, rows in relations.items()}
    again = result(name, reading(**shuffled, jobs=2), **settings[name])
    assert again.summary == plain[name].summary
    assert all(rows.equals(plain[name][table]) for table, rows in again.tables.items())


@pytest.mark.parametrize("name", [name for name, analysis in ANALYSES.items() if analysis.storage])
def test_a_stored_model_scores_as_the_fresh_one_did_and_a_user_alone_as_in_company(plain, relations, settings, name):
    model, data, chosen = (
        stored(plain[name].model),
        reading(**relations).data,
        ANALYSES[name].settings(**settings[name]),
    )
    assert model.is_compatible(data, chosen)
    scorer = model.scorer(data, chosen, Context.of(data))
    for some in (data, data.only(np.arange(data.users.height) == 3)):
        for table, rows in scorer.score(some).tables.items():
            assert rows.equals(plain[name][table].filter(pl.col("user_id").is_in(some.users["id"].implode())))


def degenerate(relations, case):
    users, events = relations["users"], relations["events"]
    regular = events["user_id"].drop_nulls().mode().min()
    own = events.filter(user_id=regular)
    twins = pl.concat([own.with_columns(user_id=pl.lit(user, pl.Int64)) for user in range(1, 41)])
    return {
        "no users": {"users": users.clear(), "events": events.clear()},
        "no events": {"events": events.clear()},
        "one user": {"users": users.filter(id=regular)},
        "one event": {"events": own.head(1)},
        "one event each": {"events": events.unique("user_id", keep="first", maintain_order=True)},
        "identical users": {
            "users": users.head(40).with_columns(first_name=pl.lit("Ann"), ip=pl.lit("198.18.0.1")),
            "events": twins,
        },
        "only refunds": {"events": events.with_columns(amount=-1.0)},
        "one moment": {"events": events.with_columns(occurred_at=pl.lit("2026-01-01"))},
        "bare events": {"events": events.select("user_id"), "items": None},
        "null columns": {"events": events.with_columns(occurred_at=None, amount=None, quantity=None, order_id=None)},
    }[case]


@pytest.mark.parametrize(
    "case",
    [
        "no users",
        "no events",
        "one user",
        "one event",
        "one event each",
        "identical users",
        "only refunds",
        "one moment",
        "bare events",
        "null columns",
    ],
)
def test_degenerate_data_gets_sound_rows_or_a_reason(relations, settings, case):
    found = reading(**relations | degenerate(relations, case))
    quick = settings | {"recommend": {"epochs": 1}, "next-order": {"model": "boosting"}}
    for name in ANALYSES:
        try:
            done = result(name, found, **quick[name])
        except NotPossible as reason:
            # `init` asks no more than this, so it must be what finds the reason.
            with pytest.raises(NotPossible) as foreseen:
                check(ANALYSES[name], ANALYSES[name].settings(**quick[name]), found.data, found)
            assert str(foreseen.value) == str(reason)
        else:
            assert json.dumps(done.summary, allow_nan=False)
            for table, rows in done.tables.items():
                assert rows.select(TABLES[table].key).is_unique().all()
                assert all(column.is_finite().all() for column in rows if column.dtype.is_float())
