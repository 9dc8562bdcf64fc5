import json
import subprocess
import sys
from pathlib import Path

import pytest

import analytics
from analytics.analyses.gender.genders import GenderModel
from analytics.cli import main

ROOT = Path(__file__).parent.parent


@pytest.fixture
def people(sqlite):
    sqlite.create("users", "id integer, first_name text", [(1, "Susan"), (2, "Casey"), (3, "Andrea")])
    return sqlite


def test_help_loads_nothing_heavy_and_every_command_has_an_example():
    probe = "import sys, analytics.cli; print(*{'polars', 'numpy', 'sqlalchemy', 'rich'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout == "\n"
    for name, command in main.commands.items():
        for each in getattr(command, "commands", {name: command}).values():
            assert f"userlore {name}" in each.help


@pytest.mark.parametrize(
    ("script", "table"),
    [
        ("assign_gender", "genders"),
        ("assign_location", "locations"),
        ("segment_users", "segments"),
        ("similar_users", "similar_users"),
    ],
)
def test_the_scripts_are_the_commands(shop, script, table):
    done = subprocess.run(
        [sys.executable, ROOT / "scripts" / f"{script}.py", "--json"], capture_output=True, check=True
    )
    assert shop.execute(f"select count(*) from analytics_{table}") == [
        (json.loads(done.stdout)["tables"][f"analytics_{table}"],)
    ]


def test_a_flag_beats_the_file_and_the_file_beats_the_environment(people, userlore, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", people.url)
    assert userlore("gender", "--json")["database"] == people.url
    monkeypatch.setenv("DATABASE_URL", "stray.db")
    people.configure(gender={"min_confidence": 0.95})
    assert userlore("gender", "--json")["counts"]["unknown"] == 2
    assert userlore("gender", "--min-confidence", 0.7, "--json")["counts"]["unknown"] == 1


def test_paths_in_a_config_start_at_its_folder_and_windows_may_have_saved_it(people, userlore):
    Path("config").mkdir()
    Path("config/a.toml").write_bytes(
        b'\xef\xbb\xbf[database]\r\n\r\nurl = "../app.sqlite3"\r\n[output]\r\nprefix = "lore_"\r\n'
    )
    assert userlore("gender", "--config", "config/a.toml", "--json")["tables"] == {"lore_genders": 3}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[segment]\ncuont = 3", "Unknown setting 'cuont' in [segment] of analytics.toml. Did you mean 'count'?"),
        ("[segmnet]", "Did you mean 'segment'?"),
        ("[gender]\nmin_confidence = 7", "Wrong value for 'min_confidence'"),
        ("count = 3", "outside any [section]"),
        ("[users\n", "not valid TOML"),
        ("[users]\nsql = 'select id, nmae from users'", "The [users] query failed: no such column: nmae"),
        ("[users]\nsql = 'select first_name from users'", "has no column 'id'"),
        ("[users]\nsql = 'select id, id from users'", "two columns called 'id'"),
        ("[users]\nsql = 'select 1 as id, first_name from users'", "duplicate ids"),
        ("[users]\nsql = 'select * from users where 0'", "There are no users"),
        ("[users]\nsql = 'select id from users'", "Select first_name or full_name"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(people, userlore, config, message):
    Path("analytics.toml").write_text(config)
    before = Path(people.url).read_bytes()
    assert message in userlore("gender", "--db", people.url, status=1).stderr
    assert Path(people.url).read_bytes() == before


def test_wrong_paths_create_no_file(userlore):
    assert "no SQLite file at" in userlore("run", "--db", "typo.db", "--output-db", "out.db", status=1).stderr
    assert "no SQLite file at" in userlore("run", "--db", "typo.db", "--json", status=1)["error"]
    assert "--db URL" in userlore("run", status=1).stderr
    assert "Cannot read absent.toml" in userlore("run", "--config", "absent.toml", status=1).stderr
    assert not list(Path().iterdir())
    Path("notes.txt").write_text("These are notes, and no database at all.")
    assert "not a database" in userlore("run", "--db", "notes.txt", status=1).stderr


def test_a_missing_driver_says_what_to_install(userlore, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "analytics.db.postgres", raising=False)
    assert "pip install '.[postgres]'" in userlore("run", "--db", "postgres:///shop", status=1).stderr


@pytest.mark.parametrize(
    "call",
    [
        "segment --count 0",
        "segment --method magic",
        "run --as-of yesterday",
        "similar --like nonsense",
        "similar --user 1 --audience a",
    ],
)
def test_a_wrong_call_exits_with_2(userlore, call):
    assert "Error:" in userlore(*call.split(), status=2).stderr


def test_text_from_the_database_stays_text_in_the_terminal(shop):
    shop.execute("update departments set name = '[red]' || char(27) || ']0;' || name")
    printed = subprocess.run([sys.executable, "-m", "analytics", "segment"], capture_output=True, check=True).stdout
    assert b"[red]" in printed and b"\x1b" not in printed


def test_the_demo_ignores_database_url_and_overwrites_only_its_own(userlore, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "production.db")
    assert "synthetic" in userlore("demo", "--users", 80).stderr
    assert userlore("demo", "--users", 60, "--json")["results"]["gender"]["users"] <= 60
    for name in ("sample.db", "sample-geo.mmdb", "analytics.toml", "report.html"):
        Path(name + "-folder").mkdir()
        Path(name + "-folder", name).write_text("mine")
        assert "the demo did not make it" in userlore("demo", name + "-folder", status=1).stderr
        assert [file.read_text() for file in Path(name + "-folder").iterdir()] == ["mine"]


def test_a_bug_keeps_its_traceback(people, userlore, monkeypatch, caplog):
    def divide(self, data):
        return 1 / 0

    monkeypatch.setattr(GenderModel, "score", divide)
    outcome = analytics.connect(people.url).run()
    assert isinstance(outcome.exceptions["gender"], ZeroDivisionError) and "overview" in outcome.results
    assert "in divide" in caplog.text

    quiet = userlore("run", "--db", people.url, status=1).stderr
    assert "ZeroDivisionError" in quiet and "--verbose" in quiet and "Traceback" not in quiet
    assert "in divide" in userlore("run", "--db", people.url, "--verbose", status=1).stderr
    assert "in divide" in userlore("--verbose", "gender", "--db", people.url, status=1).stderr
    assert list(userlore("run", "--db", people.url, "--json", "--verbose", status=1)["failed"]) == ["gender"]


def test_a_bug_outside_any_analysis_is_one_message_too(people, userlore, monkeypatch):
    monkeypatch.setattr(analytics.Project, "show", lambda self, user: {}["missing"])
    assert "KeyError" in userlore("show", 1, "--db", people.url, "--json", status=1)["error"]
    assert "Traceback" in userlore("show", 1, "--db", people.url, "-v", status=1).stderr
