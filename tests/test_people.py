"""`show` and `forget`."""

import re
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

import analytics
from analytics import AnalyticsError
from analytics.analyses.registry import ANALYSES
from analytics.results import erasure, forget
from analytics.results.tables import USER_TABLES
from analytics.sample_db.shop import build
from tests.test_cluster import configure
from tests.test_databases import results

pytestmark = pytest.mark.slow_on_servers


@pytest.fixture
def analysed(database, shop_template):
    """The shop with every result, and a user who is in all of them."""
    build(database.url, users=250, seed=4)
    configure(database, shop_template)
    settings = {
        "segment": {"method": "diana"},
        "recommend": {"model": "rules", "epochs": 1},
        "next-order": {"model": "frequency"},
    }
    assert not analytics.connect().run({name: settings.get(name, {}) for name in ANALYSES}).failed
    [(user,)] = database.execute("select min(similar_user_id) from analytics_similar_users where position = 1")
    return database, user


def mentions(database, user):
    tables = [f"analytics_{table} where user_id" for table in [*USER_TABLES, "users"]]
    return [
        place
        for place in [*tables, "analytics_similar_users where similar_user_id"]
        if database.execute(f"select 1 from {place} = {user}")
    ]


def test_show_gives_the_tables_rows_with_names(analysed, userlore):
    database, user = analysed
    shown = userlore("show", user, "--json")
    named = (
        "select p.name, r.reason from analytics_recommendations r join products p on p.id = item_id where "
        f"user_id = {user} order by position"
    )
    assert [(row["name"], row["reason"]) for row in shown["recommendations"]] == database.execute(named)
    assert [
        (shown["segment"]["name"], shown["gender"]["gender"], shown["forecast"]["churn_probability"])
    ] == database.execute(f"select segment, gender, churn_probability from analytics_users where user_id = {user}")
    assert len(shown["similar"]) == len(shown["next_order"]) == 10
    assert shown["forecast"]["reason"] in " ".join(userlore("show", user).stdout.split())
    for unknown in ("99999", "1 or 1=1", "9" * 30):
        assert "no user with the id" in userlore("show", unknown, status=1).stderr


def test_forget_erases_everywhere_and_for_good(analysed, userlore, monkeypatch):
    database, user = analysed
    assert len(mentions(database, user)) == len(USER_TABLES) + 2
    before = results(database)
    userlore("forget", user, "--dry-run")
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "_leave_lists", lambda store, *_: store.db.execute("select * from nowhere"))
        userlore("forget", user, status=1)
    assert {"analytics_forgotten": []} | results(database) == {"analytics_forgotten": []} | before

    app = analytics.connect()
    stale = app.gender()
    userlore("forget", user, user)
    assert not mentions(database, user)
    assert not database.execute(
        "select 1 from analytics_similar_users group by user_id having max(position) <> count(*)"
    )
    assert database.execute("select sum(size) from analytics_segments") == database.execute(
        "select count(*) from analytics_user_segments"
    )
    with app.databases.store() as store:
        model = store.ledger.load_model(ANALYSES["segment"]).grouping
    assert str(user) not in model.leaf_users
    assert len(model.leaves) == len(before["analytics_user_segments"]) - 1
    assert "forgotten" in userlore("show", user, status=1).stderr
    with pytest.raises(AnalyticsError, match="Compute it again"):
        app.write(stale)

    userlore("clean", "--yes")
    assert [name for name in database.tables() if name.startswith("analytics_")] == ["analytics_forgotten"]
    userlore("forget", user, 99999)
    userlore("run")
    assert not mentions(database, user)
    assert database.execute(f"select count(*) from users where id = {user}") == [(1,)]


def test_text_ids_are_forgotten_letter_for_letter(sqlite, userlore):
    sqlite.create("users", "id text, first_name text", [("o'neil@example.com", "Ann"), ("007", "Tom"), ("7", "Eve")])
    sqlite.configure(users="select * from users")
    userlore("gender")
    userlore("forget", "o'neil@example.com", "007")
    userlore("gender")
    assert sqlite.execute("select user_id from analytics_genders") == [("7",)]


def test_a_segment_of_one_goes_with_its_user(sqlite, userlore):
    sqlite.create("users", "id text, points integer", [("a", 1), ("b", 2), ("c", 3), ("odd", 987)])
    sqlite.configure(users="select * from users", segment={"count": 2})
    userlore("segment")
    everything = "select summary from analytics_runs union all select description from analytics_segments"
    assert "points 987" in str(sqlite.execute(everything))
    assert analytics.connect().forget(["odd"])["forgotten"] == ["odd"]
    assert not re.search(r"\b987\b", str(sqlite.execute(everything)))
    assert sqlite.execute("select count(model) from analytics_runs") == [(0,)]
    userlore("report")


def test_forget_with_a_mistyped_output_path_makes_no_file(shop, userlore):
    assert "no SQLite file" in userlore("forget", 1, "--output-db", "typo.db", status=1).stderr
    assert not Path("typo.db").exists()


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_ids_too_large_for_sqlite_can_be_shown_and_forgotten_there(database, userlore):
    database.create("users", "id numeric(30), first_name text", [(5, "Ann"), (2**70, "Tom")])
    database.configure(users="select * from users", output={"url": "results.db"})
    userlore("gender")
    assert userlore("show", 2**70, "--json")["gender"]["gender"] == "male"
    assert not userlore("forget", 2**70, 5, "--json")["without_results"]
    userlore("show", 2**70, status=1)


UUID = "0a1b2c3d-0000-4000-8000-00000000abcd"


@pytest.mark.parametrize(
    ("column", "ids", "meant"),
    [
        ("integer", [42, 7, -1], {"42": 42, " 42.0": 42, "-1": -1, "4-2": None, "4_2": None, "٤٢": None, "0x42": None}),
        ("text", ["a1", "007", "b.0"], {"a1": "a1", "b.0": "b.0", "A-1": None, "A1": None, "a1.0": None, "7": None}),
        ("text", [UUID.replace("-", ""), "x", "y"], dict.fromkeys([UUID, UUID.upper()], UUID.replace("-", ""))),
        ("text", [UUID, UUID.upper(), "y"], {UUID: UUID, UUID.upper(): UUID.upper()}),
        ("blob", [b"\xab\x01", b"a", b"b"], {"ab01": b"\xab\x01", "0xAB01": b"\xab\x01", "a-b01": None}),
    ],
)
def test_an_id_as_typed_means_the_same_user_to_every_command(sqlite, column, ids, meant):
    sqlite.create("users", f"id {column}, a integer, b integer", [(each, n + 1, n * n) for n, each in enumerate(ids)])
    sqlite.configure(users="select * from users")
    app = analytics.connect()
    app.run("similar")
    for typed, user in meant.items():
        for ask in (app.show, app.similar_to):
            if user is None:
                with pytest.raises(AnalyticsError, match="no user with the id"):
                    ask(typed)
            else:
                assert ask(typed)["user_id"] == user
        if user is not None:
            assert app.forget(typed, dry_run=True) == {"forgotten": [user], "without_results": []}
        else:
            with suppress(AnalyticsError):
                assert app.forget(typed, dry_run=True)["without_results"] == [typed]


def test_a_uuid_forgotten_in_one_case_stays_out_in_another(sqlite, userlore):
    sqlite.create("users", "id text, first_name text", [("a", "Ann")])
    sqlite.configure(users="select * from users")
    userlore("gender")
    sqlite.execute(f"insert into users values ('{UUID.upper()}', 'Tom')")
    userlore("forget", UUID)
    userlore("gender")
    assert sqlite.execute("select user_id from analytics_genders") == [("a",)]
    assert "forgotten" in userlore("show", UUID.upper(), status=1).stderr


def test_forget_leaves_nothing_in_sqlites_free_pages(sqlite, userlore, monkeypatch):
    sqlite.create("users", "id integer, first_name text", [(1, "Ann"), (2, "Tom")])
    sqlite.configure(users="select * from users", output={"url": "results.db"})
    userlore("gender")
    # Some builds of SQLite wipe by default, and others do not.
    with analytics.connect().databases.locked_store() as store:
        store.db.execute("pragma secure_delete = off")
        store.db.execute("update analytics_genders set gender = 'telltale' where user_id = 2")
        forget.forget(store, pl.Series([2]), "integer", "app")
    assert b"telltale" not in b"".join(file.read_bytes() for file in Path().glob("results.db*"))


def test_init_leaves_out_the_forgotten_as_a_run_does(shop, userlore):
    users = userlore("gender", "--json")["users"]
    userlore("forget", *[user for (user,) in shop.execute("select user_id from analytics_genders limit 3")])
    assert userlore("init", "--dry-run", "--json")["totals"]["users"] == users - 3
