"""`load csv`: what it writes, keeps and refuses."""

from pathlib import Path

import pytest

from tests.exports.files import ORDERS, REVENUE, saved
from tests.test_load import rows

NEWER = ORDERS + "1004,2026-02-02,0043,Stool,1,100.00\n"
CONFIG = Path("analytics.toml")


@pytest.fixture
def load(userlore):
    return lambda text, *options, status=0: userlore("load", "csv", saved(text), "--json", *options, status=status)


def files():
    return sorted(path.name for path in Path().iterdir())


def test_several_files_become_a_shop(userlore):
    customers = saved("Customer ID;First Name;Zip\n0041;Alma;01067\n0042;Boris;10115\n0043;Clara;\n", "customers.csv")
    assert "2,707.15" in userlore("load", "csv", customers, saved(ORDERS)).stdout
    assert userlore("run", "--only", "overview", "--json")
    assert rows("exports.db", "select * from customers limit 1") == [("0041", "Alma", "01067")]
    declared = [kind.lower() for (kind,) in rows("exports.db", "select type from pragma_table_info('orders')")]
    assert declared == ["integer", "date", "text", "text", "integer", "real"]


def test_a_subscriptions_export_has_real_types(load):
    heading = "\ufeffid,Customer ID,Plan,Quantity,Interval,Amount,Status,Start Date (UTC)\n"
    load(
        heading + "sub_1,cus_A,Pro,1,month,29.00,active,9/28/25 14:30\nsub_2,cus_B,Pro,2,year,290,active,10/1/25 9:05\n"
    )
    stored = rows("exports.db", "select quantity, amount, start_date_utc from orders")
    assert stored == [(1, 29.0, "2025-09-28 14:30:00+00:00"), (2, 290.0, "2025-10-01 09:05:00+00:00")]


def test_a_dry_run_and_a_failure_leave_nothing(load):
    found = load(ORDERS, "--dry-run")
    assert found["totals"]["revenue"] == REVENUE
    assert found["database"] == found["output"] == str(Path("exports.db").resolve())
    assert "Nothing was loaded. Found no users" in load("colour,size\nred,1\nred,1\n", status=1)["error"]
    assert files() == ["orders.csv"]


def test_loading_again_keeps_results_and_the_forgotten(load, userlore):
    load(ORDERS)
    userlore("run", "--only", "overview")
    userlore("forget", "0042")
    rows("exports.db", "create table notes as select 1 as id")
    assert load(NEWER, "--dry-run")["totals"]["users"] == 2
    assert rows("exports.db", "select count(*) from orders") == [(4,)]
    assert load(NEWER)["totals"]["users"] == 2
    assert rows("exports.db", "select count(*) from analytics_runs, notes") != [(0,)]
    assert "orders had 5 rows" in load(ORDERS)["notes"][-1]


def test_a_failed_load_puts_the_earlier_tables_back(load):
    load(ORDERS)
    before = rows("exports.db", "select * from orders"), CONFIG.read_text()
    load("colour,size\nred,1\nred,1\n", status=1)
    assert (rows("exports.db", "select * from orders"), CONFIG.read_text()) == before


@pytest.mark.slow
def test_mixed_signs_are_asked_about_and_the_answer_lasts(load):
    text = "order_id,date,customer,total\n1,2026-01-05,a,$5.00\n2,2026-01-06,b,$6.00\n3,2026-01-07,b,€7.00\n"
    assert [each["option"] for each in load(text)["open_choices"]] == ["currency"]
    assert load(text, "--currency", "EUR")["totals"]["revenue"] == 7
    assert load(text + "4,2026-01-08,a,€1.00\n")["totals"]["revenue"] == 8
    assert load(text, "--currency", "USD")["totals"]["revenue"] == 11


@pytest.mark.slow
def test_an_edited_config_is_kept(load):
    load(ORDERS)
    CONFIG.write_text(edited := CONFIG.read_text() + "\n[segment]\ncount = 3\n")
    assert load(NEWER, "--confirm")["totals"]["revenue"] == REVENUE + 100
    assert "--force" in load(ORDERS, "--revenue", REVENUE, status=1)["error"]
    assert "does not fit these files" in load(ORDERS.replace("unit_price", "price"), status=1)["error"]
    assert CONFIG.read_text() == edited
    assert load(ORDERS, "--revenue", REVENUE, "--force")["money"] == "confirmed"
    assert "count = 3" in CONFIG.read_text()


def test_a_strangers_files_are_left_alone(load):
    rows("mine.db", "create table orders (id)")
    assert "did not make it" in load(ORDERS, "--db", "mine.db", "--force", status=1)["error"]
    assert "did not make it" in load(ORDERS, "--db", "orders.csv", status=1)["error"]
    CONFIG.write_text('[database]\nurl = "mine.db"\n[users]\nsql = "select id from orders"\n')
    assert "not as this command left it" in load(ORDERS, status=1)["error"]
    assert files() == ["analytics.toml", "mine.db", "orders.csv"]


@pytest.mark.slow
def test_only_a_needed_column_stops_the_load(load):
    text = "order_id,order_date,customer_id,total,card_id\n1,01/02/2026,7,5.50,5.1E+12\n2,01/03/2026,8,1.00,5.2E+12\n"
    assert "Line 2 of orders.csv: order_date is '01/02/2026'" in load(text, status=1)["error"]
    found = load(text, "--dates", "day-first")
    assert found["first_event"].startswith("2026-02-01") and "card_id is '5.1E+12'" in found["notes"][-1]
    damaged = text.replace("customer_id", "x").replace("card_id", "customer_id")
    assert "rounded a long id" in load(damaged, "--dates", "day-first", status=1)["error"]


@pytest.mark.parametrize("command", ["init", "run", "show 1", "report", "clean --yes"])
def test_a_csv_file_as_the_database_points_to_load(userlore, command):
    assert "userlore load csv" in userlore(*command.split(), "--db", saved(ORDERS), status=1).stderr
    assert files() == ["orders.csv"]
