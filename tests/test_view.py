"""`analytics_users`, as an application uses it."""

import re
import subprocess
import sys
from pathlib import Path

import polars as pl

from tests.nightly import Shop
from tests.test_docs import blocks


def columns(database):
    with database.open() as db:
        return list(db.describe("select * from analytics_users"))


def test_it_has_the_same_columns_whatever_has_run(database, userlore):
    shop = Shop(database)
    userlore("similar")
    first = columns(database)
    assert {"gender", "city", "segment", "churn_probability"} < set(first)
    assert shop.execute("select count(*), count(gender) from analytics_users") == [(300, 0)]
    userlore("gender")
    userlore("segment")
    assert columns(database) == first


def test_a_page_of_users_is_looked_up_by_key(database, userlore):
    with database.open() as db, db.transaction():
        db.execute("create table users (id bigint primary key, first_name varchar(9))")
        db.resume_transaction()
        db.fill("users", pl.select(id=pl.int_range(5000), first_name=pl.lit("Ann")))
    database.configure(users="select * from users")
    userlore("gender")
    for table in database.tables():
        database.execute(f"analyze {'table ' * (database.dialect == 'mysql')}{table}")
    page = "select * from users u left join analytics_users a on a.user_id = u.id where id > 4000 order by id limit 20"
    if database.kind == "sqlite":
        assert not re.search("SCAN (?!segment)|MATERIALIZE", str(database.execute(f"explain query plan {page}")))
    elif database.kind == "postgresql":
        rows = re.findall(r"actual rows=(\d+)", str(database.execute(f"explain (analyze, timing off) {page}")))
        assert max(map(int, rows)) == 20
    else:
        assert "DERIVED" not in str(database.execute(f"explain {page}"))


SETTINGS = """
SECRET_KEY = "test"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "insights"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "app.sqlite3"}}
"""
TESTS = """
from django.contrib.auth.models import User
from django.test import TestCase
from insights.models import Insight

class Insights(TestCase):
    def test_a_user_has_one_and_can_be_deleted(self):
        user = User.objects.create(username="ann")
        Insight.objects.create(user=user, segment="Regulars")
        assert User.objects.select_related("insight").get().insight.segment == "Regulars"
        user.delete()
"""


def test_the_django_snippets_run(sqlite, userlore):
    def manage(*arguments):
        command = [sys.executable, "-m", "django", *arguments, "--settings", "settings"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    model, for_tests, *_ = blocks("application.md", "py")
    Path("insights").mkdir()
    Path("insights/__init__.py").touch()
    Path("insights/models.py").write_text(model)
    Path("insights/apps.py").write_text(for_tests)
    Path("insights/tests.py").write_text(TESTS)
    Path("settings.py").write_text(SETTINGS)
    manage("makemigrations", "insights")
    manage("migrate")
    required = "password, is_superuser, last_name, email, is_staff, is_active, date_joined, username, first_name"
    sqlite.execute(f"insert into auth_user ({required}) values ('', 0, '', '', 0, 1, '2024-01-01', 'susan', 'Susan')")
    userlore("run", "--db", sqlite.url)

    reading = "User.objects.select_related('insight').get().insight"
    script = f"from django.contrib.auth.models import User; print({reading}.gender); User.objects.get().delete()"
    assert "female" in manage("shell", "-c", script)
    assert "Ran 1 test" in manage("test", "insights")
