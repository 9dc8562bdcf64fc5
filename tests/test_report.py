"""The report, in a real browser."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import analytics
from analytics.analyses.registry import ANALYSES
from analytics.report.story import masked
from tests.conftest import unavailable

HOSTILE = "<script>alert(1)</script></svg>{{ 7*7 }} $x$ &amp; \x1b[31m 日本語 مرحبا " + "W" * 60
OUTSIDE = """() => [...document.body.querySelectorAll('*')].filter(element => {
    const box = element.getBoundingClientRect(), frame = element.parentElement.closest('svg:not(.map), .card')
    const limit = frame ? frame.getBoundingClientRect() : {left: 0, right: innerWidth}
    const clipped = element.parentElement.closest('.tree p, .bar span')
    return box.width && !clipped && (box.left < limit.left - 2 || box.right > limit.right + 2)
}).map(element => element.outerHTML.slice(0, 120))"""


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def opened(browser, path):
    """The page's text, once it has been seen to be quiet and to fit a phone, a desk and a sheet of paper."""
    page = browser.new_page()
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.resolve().as_uri())
    for width, media in ((360, "screen"), (1280, "screen"), (700, "print")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate(OUTSIDE) == []
    assert (complaints, requests) == ([], [path.resolve().as_uri()])
    assert page.locator("script").count() == 0
    return page.inner_text("body")


def test_the_whole_story_with_hostile_text_and_email_ids(shop, browser):
    with shop.open() as db:
        for table in ("departments", "products"):
            db.execute(f"update {table} set name = ? || name", [HOSTILE])
    config = Path("analytics.toml")
    queries = config.read_text().replace("select id, first_name", "select email as id, first_name")
    config.write_text(queries.replace("select o.user_id,", "select 'user' || o.user_id || '@example.com' as user_id,"))
    quick = {"segment": {"method": "diana"}, "recommend": {"epochs": 2}, "next-order": {"model": "boosting"}}
    analytics.connect(as_of="2026-05-01").run({"segment": quick["segment"]})
    app = analytics.connect()
    assert not app.run({name: quick.get(name, {}) for name in ANALYSES}).failed
    text = opened(browser, app.report())

    for expected in (
        "Synthetic data",
        "The tree",
        "changed segment",
        "who are slipping",
        "u•••@•••",
        "(baseline)",
        "Guests account for",
    ):
        assert expected in text
    assert HOSTILE[:50] in text and "日本語" in text
    source = Path("report.html").read_text(encoding="utf-8")
    assert not re.search(r"example\.com|198\.1[89]\.\d+\.\d|Emily|\x1b", source)
    assert len(source) < 500_000


def test_findings_are_computed_from_the_data(sqlite, browser):
    sales = [(user, f"2025-{1 + user % 6:02}-10", 910 if user < 2 else 10) for user in range(20)] + [
        (5, "2025-08-01", 0)
    ]
    sqlite.create("sales", "user_id integer, occurred_at text, amount real", sales)
    sqlite.configure(events="select * from sales")
    app = analytics.connect()
    app.run()
    text = opened(browser, app.report())
    assert "10% of customers bring 91% of revenue" in text
    assert "5% of customers came back" in text
    cohorts = app.run(["overview"]).results["overview"].summary["cohorts"]
    assert [row for row in cohorts if row[0] != row[1]] == [("2025-06-09", "2025-07-28", 1)]


def test_a_bare_table_says_how_to_enable_the_rest(sqlite, browser, userlore):
    sqlite.create("users", "id integer, first_name text", [(1, "Susan"), (2, "Peter")])
    assert "userlore run" in userlore("report", "--db", sqlite.url, status=1).stderr
    userlore("gender", "--db", sqlite.url)
    userlore("report", "--db", sqlite.url, "-o", "out/users.html")
    text = opened(browser, Path("out/users.html"))
    assert "50% of users appear to be women" in text
    for command in ("locate", "segment", "similar", "recommend", "next-order", "forecast"):
        assert f"userlore {command}" in text
    assert "Give another file" in userlore("report", "--db", sqlite.url, "-o", sqlite.url, status=1).stderr


def test_only_a_page_is_overwritten_and_it_keeps_its_permissions(shop, userlore):
    userlore("gender")
    Path("notes").write_text("mine")
    assert "Give another file" in userlore("report", "-o", "notes", status=1).stderr
    userlore("report")
    Path("report.html").chmod(0o600)
    userlore("report")
    assert Path("report.html").stat().st_mode & 0o777 == 0o600


def test_ids_that_reach_a_person_are_masked():
    for reaching in (
        "a@b.c",
        "555-123-4567",
        "(555) 123-4567",
        "07700 900123",
        "+1.555.123.4567",
        "2001:DB8::1",
        "8.8.8.8/32",
    ):
        assert masked(reaching).endswith("•••")
    for plain in (42, 1359103374, "cus_9s6X", "0f8fad5b-d9cb-469f-a165-70867728950e", "000123"):
        assert masked(plain) == str(plain)


@pytest.mark.parametrize(("currency", "shown"), [("£", "£1,250"), ("CHF", "1,250 CHF"), ("<b>", "1,250 &lt;b&gt;")])
def test_the_currency_stands_beside_money_as_text(sqlite, currency, shown):
    sqlite.create("sales", "user_id integer, amount real", [(1, 1000), (2, 250)])
    sqlite.configure(events="select * from sales", report={"currency": currency})
    app = analytics.connect()
    app.run(["overview"])
    page = app.report().read_text(encoding="utf-8")
    assert f"<dd>{shown}</dd>" in page and "<b>" not in page
