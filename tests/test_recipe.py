"""The example in docs/architecture.md, added to a copy of the package as that page says."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from tests.test_docs import ROOT, blocks


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def add_the_example(copy):
    shutil.copytree(ROOT / "analytics", copy / "analytics", ignore=shutil.ignore_patterns("__pycache__"))
    for block in blocks("architecture.md", "python") + blocks("architecture.md", "jinja"):
        heading, _, code = block.partition("\n")
        path = copy / re.search(r"analytics/\S+", heading)[0]
        if path.exists():
            edit(path, "    def backtest(", textwrap.indent(code, "    ") + "\n    def backtest(")
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_text(code)
    for file in ("project.py", "analyses/registry.py"):
        edit(
            copy / "analytics" / file,
            "\nfrom analytics",
            "\nfrom analytics.analyses.tenure import TENURE\nfrom analytics",
        )
    edit(copy / "analytics/analyses/registry.py", "    FORECAST,\n", "    FORECAST,\n    TENURE,\n")


def test_an_analysis_added_by_the_recipe_shows_up_everywhere(sqlite, userlore, tmp_path):
    add_the_example(tmp_path / "copy")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "copy")}
        return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)

    def with_it(*arguments):
        return python("-m", "analytics", *arguments)

    users = [(1, "Ann", "2020-01-01"), (2, "Tom", "2020-01-02"), (3, "Eve", "2999-01-01")]
    sqlite.create("users", "id integer primary key, first_name text, created_at datetime", users)
    userlore("run", "--db", sqlite.url)  # The view is from before the analysis existed.

    assert json.loads(with_it("init", "--db", sqlite.url, "--json"))["analyses"]["tenure"]["possible"]
    assert "Veterans: 2." in with_it("run")
    [(days,)] = sqlite.execute("select tenure_days from analytics_users where user_id = 1 and gender = 'female'")
    assert re.search(rf"tenure +{days} days", with_it("show", "1"))
    with_it("report")
    assert "<h3>Veterans</h3><p>2 users" in Path("report.html").read_text()
    assert json.loads(with_it("tenure", "--veteran", str(days), "--cluster", "serial", "--json"))["veterans"] == 1
    assert python("-c", "import analytics; print(analytics.connect().tenure().summary)") == "{'veterans': 2}\n"
    with_it("forget", "1")
    assert sqlite.execute("select user_id from analytics_tenures") == [(2,), (3,)]
