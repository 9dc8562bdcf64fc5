"""An open choice lives in the config until it is answered, by an option or on a terminal."""

import os
import pty
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import analytics
from analytics.errors import AnalyticsError
from tests.discovery.miniatures import build
from tests.discovery.test_proof import shop

pytestmark = pytest.mark.slow_on_servers

CONFIG = Path("analytics.toml")
NAMED = "[users] *id, email, first_name\n1, a@example.com, Ann / 2, b@example.com, Bob"
DOUBTFUL = shop("nachlass", "5.5 / 0 / 0").replace("[users] *id, email\n1, a@example.com / 2, b@example.com", NAMED)


def status():
    return tomllib.loads(CONFIG.read_text())["discovery"]


@pytest.mark.parametrize("with_config", [False, True])
def test_open_money_holds_up_only_what_depends_on_it(sqlite, userlore, with_config):
    build(sqlite, DOUBTFUL)
    if with_config:
        assert userlore("init", "--db", sqlite.url, "--json")["money"] == status()["money"] == "open"
    done = userlore("run", "--db", sqlite.url, "--json", status=1)
    assert {"gender", "similar"} <= done["results"].keys()
    assert done["failed"].keys() == {"overview", "segment", "forecast"}
    with pytest.raises(AnalyticsError, match=r"orders\.nachlass is not used"):
        analytics.connect(sqlite.url).forecast()


def test_similar_waits_where_it_compares_by_spend(sqlite, userlore):
    build(sqlite, DOUBTFUL)
    assert "not proved" in userlore("similar", "--db", sqlite.url, "--features", "spend,frequency", status=1).stderr


def test_confirm_accepts_the_reading_and_is_harmless_afterwards(sqlite, userlore):
    build(sqlite, DOUBTFUL)
    userlore("init", "--db", sqlite.url)
    assert userlore("init", "--confirm", "--json")["totals"]["revenue"] == 47.5
    assert status() == {"money": "confirmed"}
    settled = CONFIG.read_text()
    assert userlore("init", "--confirm", "--json")["money"] == "confirmed"
    assert CONFIG.read_text() == settled
    assert userlore("run", "--only", "overview", "--json")["results"]["overview"]["revenue"] == 47.5


def test_answers_add_up_while_a_choice_is_open(sqlite, userlore):
    build(sqlite, shop("status, nachlass", "1, 5.5 / 2, 0 / 3, 0"))
    userlore("init", "--db", sqlite.url, "--states", "1,3")
    assert userlore("init", "--confirm", "--json")["totals"]["revenue"] == 37


def test_confirming_again_keeps_the_earlier_answers(sqlite, userlore):
    build(sqlite, shop("status", "1 / 2 / 3"))
    userlore("init", "--db", sqlite.url, "--states", "1,3")
    assert userlore("init", "--force", "--confirm", "--json")["totals"]["revenue"] == 37


def test_a_mistake_in_the_config_does_not_lose_where_the_results_go(sqlite, userlore):
    build(sqlite, DOUBTFUL)
    CONFIG.write_text(text := "[output]\nurl = 'out.db'\n[run]\ntime_zone = 'CST'\n")
    assert "time_zone" in userlore("init", "--db", sqlite.url, "--force", status=1).stderr
    assert CONFIG.read_text() == text


def test_edited_queries_are_confirmed_in_place_and_never_replaced_unasked(sqlite, userlore):
    build(sqlite, DOUBTFUL)
    userlore("init", "--db", sqlite.url)
    CONFIG.write_text(CONFIG.read_text().replace("oi.price * oi.quantity", "oi.price") + "# Mine.\n")
    assert "--force" in userlore("init", "--revenue", "42", status=1).stderr
    userlore("init", "--confirm")
    assert CONFIG.read_text().endswith("# Mine.\n") and "OPEN" not in CONFIG.read_text()
    assert userlore("run", "--only", "overview", "--json")["results"]["overview"]["revenue"] == 29


def test_the_first_releases_mark_of_an_open_choice_holds_up_a_run(sqlite, userlore):
    build(sqlite, DOUBTFUL)
    sqlite.configure(users="select id, first_name from users", events="select user_id, 1 as amount from orders")
    mark = (
        "# OPEN CHOICE: Which values of orders.status are sales? Not known: 1, 2. Settle it with: userlore init\n"
        "#   --states 1,2 --force\n# Until then the queries use only 1, 2.\n"
    )
    unmarked = CONFIG.read_text()
    CONFIG.write_text(mark + unmarked)
    done = userlore("run", "--json", status=1)
    assert "--states 1,2" in done["failed"]["overview"] and "gender" in done["results"]
    userlore("init", "--confirm")
    assert CONFIG.read_text() == unmarked


def test_a_later_state_is_counted_if_known_and_else_reported(database, userlore):
    build(database, shop("status", "paid / paid / cancelled", "[refunds] *id:int, order_id:int, amount:real"))
    userlore("init", "--db", database.url)
    database.execute("update orders set status = 'shipped' where id = 1")
    database.execute("update orders set status = 'limbo' where id = 2")
    done = userlore("run", "--only", "overview", "--json")
    assert done["results"]["overview"]["revenue"] == 25
    [warning] = [each for each in done["warnings"] if "did not see" in each]
    assert "'limbo' (1 row)" in warning and "shipped" not in warning
    database.execute("insert into refunds values (1, 1, 2.5)")
    assert any(each.startswith("refunds has") for each in userlore("run", "--only", "overview", "--json")["warnings"])


def on_a_terminal(typed, *arguments):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "analytics", "init", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # The other end has closed.
            os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "money", "revenue"),
    [("1,3\nno\n99=5\n1=19.50\n", "confirmed", "31.50"), ("y\nyes\n", "confirmed", "47.50"), ("\n", "open", "47.50")],
)
def test_on_a_terminal_init_asks_there_and_then(sqlite, userlore, typed, money, revenue):
    build(sqlite, shop("status, nachlass", "1, 5.5 / 2, 0 / 3, 0"))
    assert revenue in on_a_terminal(typed, "--db", sqlite.url).rpartition("Totals")[2]
    assert status()["money"] == money


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--json", "--dry-run"])
def test_it_never_prompts_with_json_or_in_a_dry_run(sqlite, userlore, option):
    build(sqlite, DOUBTFUL)
    assert "Your answer" not in on_a_terminal("yes\n", "--db", sqlite.url, option)
