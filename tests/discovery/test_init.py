"""The command: open choices, the file that it writes, and what it refuses."""

import tomllib
from datetime import date, timedelta
from pathlib import Path

import pytest

from analytics.db import urls
from analytics.discovery.schema.catalog import read_catalog
from tests.discovery.miniatures import build, check, proposed

USERS = "[users] *id, first_name, password\n 1, Ann, x / 2, Bob, x\n"


def orders(column, *values, name="orders", owner="user_id"):
    rows = "\n".join(f"{number}, 1, {number}.0, 2020-01-01, {value}" for number, value in enumerate(values, 1))
    return f"[{name}] *id, {owner}, total, created_at, {column}\n{rows}\n"


CUSTOMERS = "[customers] *id, first_name\n 1, Cy\n"
LINES = "[order_items] order_id, price, quantity, discount\n 1, 50.0, 2, 10"
CHARGES = "[charges] *id, user_id, amount, created_at\n 1, 1, 1999, 2020-01-01"


@pytest.mark.parametrize(
    ("tables", "option", "answer", "total", "settled"),
    [
        (CUSTOMERS, "users", "customers", "users", 1),
        (CUSTOMERS + orders("customer_id", 1), "users", "users", "users", 2),
        (
            orders("note", "a", name="web_orders") + orders("note", "a", "b", name="till_orders"),
            "events",
            "web_orders",
            "revenue",
            1,
        ),
        (orders("status", "paid", "limbo", "cancelled"), "states", "PAID, limbo", "revenue", 3),
        (orders("status", 0, 1, 2, ""), "states", "2,(none)", "revenue", 7),
        (orders("currency", "USD", "USD", "EUR", "eur"), "currency", "eur", "revenue", 7),
        (CHARGES, "money-unit", "whole", "revenue", 1999),
        (orders("note", "a").replace("total", "weight") + LINES, "discount", "percent", "revenue", 90),
    ],
)
def test_an_open_choice_holds_up_what_depends_on_it_until_it_is_settled(
    sqlite, userlore, tables, option, answer, total, settled
):
    build(sqlite, USERS + tables)
    assert f"userlore init --{option} " in userlore("run", "--db", sqlite.url, status=1).stderr
    assert f"--{option} " in userlore("init", "--db", sqlite.url).stderr
    assert option in tomllib.loads(Path("analytics.toml").read_text())["discovery"]["open"]
    assert f"userlore init --{option} " in userlore("segment", status=1).stderr
    userlore("gender", status=int(option == "users"))
    document = userlore("init", f"--{option}", answer, "--json")
    assert (document["totals"][total], document["open_choices"]) == (settled, [])


def test_one_order_in_another_currency_is_found_beyond_the_sample(database):
    currencies = ["USD"] * 2600
    currencies[1299] = "EUR"
    check(database, USERS + orders("currency", *currencies), asks=["currency"], revenue=sum(range(2601)) - 1300)


def test_a_currency_that_appears_later_is_not_summed(sqlite):
    build(sqlite, USERS + orders("currency", "USD"))
    events = proposed(sqlite).queries["events"]
    sqlite.execute("insert into orders values (2, 1, 50, '2020-01-02', 'JPY')")
    assert sqlite.execute(f"select sum(amount) from ({events})") == [(1,)]


def test_a_state_in_an_address_is_no_order_state(sqlite):
    check(sqlite, USERS + orders("state", "CA", "NY"), revenue=3)


def test_a_backup_table_is_no_rival(sqlite):
    check(
        sqlite,
        USERS
        + "[old_users] *id, first_name\n 1, Ann\n"
        + orders("note", "a")
        + orders("note", "a", "b", name="archived_orders"),
        users=2,
        revenue=1,
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--users", "user"), "Did you mean 'users'"),
        (("--events", "orders.userid"), "Did you mean 'user_id'"),
        (("--states", "payd"), "Did you mean 'paid'"),
        (("--currency", "EUR"), "no currency column"),
    ],
)
def test_a_wrong_choice_writes_nothing(sqlite, userlore, arguments, message):
    build(sqlite, USERS + orders("status", "paid"))
    assert message in userlore("init", "--db", sqlite.url, *arguments, status=1).stderr
    assert not Path("analytics.toml").exists()


def test_an_existing_config_needs_force_and_keeps_its_settings(sqlite, userlore):
    build(sqlite, USERS)
    sqlite.configure(users="select 1 as id", segment={"count": 5}, output={"url": "out.db", "prefix": "lore_"})
    before = Path("analytics.toml").read_text()
    assert "--force" in userlore("init", status=1).stderr
    userlore("init", "--dry-run")
    assert Path("analytics.toml").read_text() == before
    userlore("init", "--force")
    written = tomllib.loads(Path("analytics.toml").read_text())
    assert "first_name" in written["users"]["sql"]
    assert (written["segment"], written["output"]) == ({"count": 5}, {"url": "out.db", "prefix": "lore_"})


def test_the_config_runs_from_anywhere_and_holds_no_password(database, userlore, monkeypatch):
    build(database, USERS + orders("status", "paid"))
    url = database.url
    if database.kind == "postgresql":  # The test server accepts any password.
        url = urls.parse(url).set(password="hunter2").render_as_string(hide_password=False)
    result = userlore("init", "--db", url, "--config", "settings/a.toml", "--output-db", "settings/out.db")
    text = Path("settings/a.toml").read_text()
    assert "hunter2" not in text + result.output
    assert "password" not in text
    monkeypatch.chdir("settings")
    userlore("gender", "--config", "a.toml")
    assert Path("out.db").exists()


def test_text_from_the_database_cannot_become_config(sqlite, userlore):
    state = "x'''\n[output]\nurl = \"elsewhere.db\"\n\x1b[2J\\"
    build(sqlite, USERS + orders("status", "paid", "other"))
    with sqlite.open() as db:
        db.execute("update orders set status = ? where id = 2", [state])
    assert "\x1b" not in userlore("init", "--db", sqlite.url).output
    assert "output" not in tomllib.loads(Path("analytics.toml").read_text())
    proposal = proposed(sqlite, states=[state])
    written = tomllib.loads(proposal.text())
    assert sqlite.execute(f"select amount from ({written['events']['sql']})") == [(2,)]


def test_unreadable_dates_are_named_and_the_config_is_there_to_edit(sqlite, userlore):
    build(sqlite, USERS + "[orders] *id, user_id, total, order_date\n 1, 1, 2.5, 01/02/2020")
    document = userlore("init", "--db", sqlite.url, "--json")
    assert "occurred_at" in document["problems"][0]
    assert "01/02/2020" in document["problems"][0]
    assert Path("analytics.toml").exists()


@pytest.mark.parametrize("days", [9, 60])
def test_init_and_run_agree_on_the_analyses_and_the_totals(sqlite, userlore, days):
    """Orders without items, among them refunds, a guest's, an undated one and one in the future."""
    rows = [(n, n % 23 + 1, 5.0 + n % 7, str(date(2020, 1, 1) + timedelta(n % days))) for n in range(200)]
    rows += [
        (200, 1, -5.0, "2020-01-03"),
        (201, 0, 9.0, "2020-01-03"),
        (202, 2, 9.0, None),
        (203, 3, 9.0, "2999-01-01"),
    ]
    sqlite.create("users", "id integer primary key, ip text", [(n, "8.8.8.8") for n in range(1, 30)])
    sqlite.create("orders", "id integer primary key, user_id integer, total real, created_at datetime", rows)
    foreseen = userlore("init", "--db", sqlite.url, "--json")
    done = userlore("run", "--json")
    assert {name: each["why_not"] for name, each in foreseen["analyses"].items() if not each["possible"]} == done[
        "skipped"
    ]
    assert "similar" in done["results"] and ("forecast" in done["results"]) == (days == 60)
    totals = {
        name: done["results"]["overview"][name] for name in ("users", "orders", "events", "revenue", "guest_revenue")
    }
    assert foreseen["totals"] == totals | {"items": 0}
    assert (totals["orders"], totals["revenue"]) == (201, sum(row[2] for row in rows[:202]))


def test_the_ledger_and_not_the_prefix_says_which_tables_are_ours(database, userlore):
    events = "[analytics_events] *id, user_id, item_id, created_at\n 1, 1, a, 2020-01-01 / 2, 2, b, 2020-01-02"
    build(database, USERS + events + " / 3, 1, b, 2020-01-03")
    before = userlore("init", "--db", database.url, "--json")
    assert before["totals"]["events"] == 3
    userlore("run")
    userlore("forget", 9)
    Path("analytics.toml").write_text(Path("analytics.toml").read_text() + "[output]\nprefix = 'lore_'\n")
    userlore("run")
    with database.open() as db:
        assert {table.name for table in read_catalog(db)} == {"users", "analytics_events"}
