"""The manual's commands and examples run, and nothing is left out of it."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import analytics
from analytics.analyses.registry import SETTINGS
from analytics.cli import main
from analytics.config import file as config
from analytics.config.settings import SECTIONS
from analytics.config.status import Status
from analytics.results.tables import TABLES
from analytics.sample_db import demo_folder
from analytics.sample_db.shop import build
from tests.conftest import TestDatabase

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
#: These need a server, a network or files that only the reader has. They are parsed, and not run.
ELSEWHERE = re.compile(r"://|--download|~/|shop\.db|--currency")


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = [part for block in blocks(page, "sh") for line in block.splitlines() for part in line.split("&&")]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.strip().startswith("userlore ")]


@pytest.fixture(scope="module")
def analysed_template(tmp_path_factory):
    path = demo_folder.prepare(tmp_path_factory.mktemp("manual"), users=200, seed=0)
    path.write_text(path.read_text() + "\n[recommend]\nepochs = 2\n")
    analytics.connect(config=path).run()
    (path.parent / "ids.txt").write_text("7\n8\n9\n")
    return path.parent


@pytest.fixture
def analysed(analysed_template, tmp_path):
    shutil.copytree(analysed_template, tmp_path, dirs_exist_ok=True)
    return TestDatabase("sqlite", str(tmp_path / "sample.db"))


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_documented_commands_run(analysed, userlore, page):
    if page == "load.md":
        Path("analytics.toml").unlink()
        Path("orders.csv").write_text("order_id,date,customer_id,total\n1,2026-01-05,7,9.50\n2,2026-01-06,8,4.00\n")
        Path("baskets.txt").write_text("a b c\nb c d\na d\n")
    for arguments in commands(page):
        userlore(*arguments, *(["--help"] if ELSEWHERE.search(" ".join(arguments)) else []))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page != "architecture.md"])
def test_python_examples_run(analysed, page):
    if page == "discovery.md":
        Path("analytics.toml").unlink()
        analysed.execute("alter table orders add column currency text default 'EUR'")
        Path("sample.db").rename("shop.db")
    names = {"analytics": analytics}
    for block in blocks(page, "python"):
        exec(block, names)
    assert len(names) > 2


def test_config_and_sql_examples_work(analysed):
    assert analysed.execute(*blocks("tables.md", "sql"))
    for block in (block for page in PAGES for block in blocks(page, "toml")):
        Path("example.toml").write_text(block)
        assert config.load("example.toml", SETTINGS).sections
    Path("example.toml").write_text(blocks("config.md", "toml")[0])
    assert analytics.connect(analysed.url, config="example.toml").segment()["segments"].height == 5


@pytest.mark.parametrize(
    ("kind", "place"), [("postgresql", 0), ("mariadb", 1), pytest.param("mysql", 1, marks=pytest.mark.slow)]
)
def test_the_least_privileged_role_is_enough(servers, userlore, kind, place):
    database = TestDatabase(kind, servers(kind).new_database())
    build(database.url, users=100)
    script = (
        blocks("application.md", "sql")[place]
        .replace("…", "secret")
        .replace("shop.", database.url.rpartition("/")[2] + ".")
    )
    if kind == "mariadb":  # The test server's anonymous account would shadow one for any host.
        script = script.replace(" userlore", " userlore@'127.0.0.1'")
    database.execute("create user app", *filter(str.strip, script.split(";")))
    Path("analytics.toml").write_text(blocks("config.md", "toml")[0] + blocks("application.md", "toml")[0])
    url = re.sub(r"//\w+@", "//userlore:secret@", database.url)
    for command in ("gender", "segment", "similar --cluster serial", "forget 3", "show 4", "report"):
        userlore(*command.split(), "--db", url)
    assert database.execute("select count(*) > 90 from analytics.analytics_users") == [(True,)]
    userlore("clean", "--yes", "--db", url)


def test_every_command_option_setting_and_column_is_documented():
    manual = "".join(map(text, PAGES))
    for name, command in main.commands.items():
        assert re.search(rf"^\| `{name}\b", text("commands.md"), re.MULTILINE), name
        for each in getattr(command, "commands", {name: command}).values():
            for option in (option for parameter in each.params for option in parameter.opts if option.startswith("--")):
                assert re.search(rf"{option}(?![\w-])", manual), f"{name} {option}"
    rows = dict(re.findall(r"^\| (?:In )?`\[([\w-]+)\]` \|(.*)", text("config.md"), re.MULTILINE))
    rows["run"] = text("config.md").partition("| `[run]` |")[2].partition("\n")[0] + rows["run"]
    rows["run"] += text("config.md").partition("| In `[run]` |")[2]
    for section, settings in (SECTIONS | SETTINGS | {"discovery": Status}).items():
        for name, field in settings.model_fields.items():
            assert name == "sql" or f"`{field.alias or name}`" in rows[section], f"[{section}] {name}"
    for name, table in TABLES.items():
        for word in (name, *table.columns):
            assert f"`{word}`" in text("tables.md")


def test_links_lead_somewhere_and_the_readme_reaches_every_page():
    for page, path in PAGES.items():
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", text(page)):
            assert (path.parent / target).exists(), f"{page}: {target}"
        assert page == "README.md" or f"docs/{page}" in text("README.md")
