"""Rendering the page."""

import re
from datetime import date
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from analytics import wording
from analytics.modelling import verdicts as backtest
from analytics.report import charts
from analytics.report import first_screen as findings
from analytics.report.story import Story

#: Paul Tol's "muted" scheme, which stays distinct to colour-blind readers. Numbers tell segments apart too.
PALETTE = ("#332288", "#CC6677", "#117733", "#88CCEE", "#DDCC77", "#882255", "#44AA99", "#999933", "#AA4499")
LIGHT = ("#88CCEE", "#DDCC77")
LONGEST_LABEL = 400
HOW_TO_ENABLE = {
    "overview": "Growth and cohorts need sign-up dates or dated events: select signed_up_at in [users] or "
    "occurred_at in [events], then run userlore run.",
    "gender": "Gender needs names: select first_name or full_name in [users], then run userlore gender.",
    "locate": "Cities and time zones need addresses: select ip in [users], then run userlore locate --download.",
    "segment": "Segments need an [events] query or numeric columns in [users]; then run userlore segment.",
    "similar": "Similar users need item_id in [events] or two numeric columns in [users]; then run userlore similar.",
    "recommend": "Recommendations need item_id in [events]; then run userlore recommend.",
    "next-order": "Next-order categories need repeat orders and a category in [items]; then run userlore next-order.",
    "forecast": "Churn and spend ahead need dated repeat orders in [events]; then run userlore forecast.",
}


def render(story: Story, title: str, *, synthetic: bool) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_tidy,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": wording.number,
        "compact": wording.compact,
        "percent": wording.percent,
        "counted": wording.counted,
        "capitalised": wording.capitalised,
        "figure": backtest.figure,
        "day": _day,
    }
    environment.globals |= {"charts": charts, "how_to_enable": HOW_TO_ENABLE}
    segments = story.figures("segment").get("segments", [])
    colours = {segment["id"]: PALETTE[place % len(PALETTE)] for place, segment in enumerate(segments)}
    return environment.get_template("page.html").render(
        title=title,
        synthetic=synthetic,
        story=story,
        headlines=findings.headlines(story),
        findings=findings.findings(story),
        countries=findings.countries(story),
        colours=colours,
        inks={number: "#1c2330" if colour in LIGHT else "#fff" for number, colour in colours.items()},
        segment_names={segment["id"]: segment["name"] for segment in segments},
        made_at=max(run["finished_at"] for run in story.runs.values()),
        **{name.replace("-", "_"): story.figures(name) for name in HOW_TO_ENABLE},
    )


def _day(value: date | str) -> str:
    day = date.fromisoformat(value) if isinstance(value, str) else value
    return f"{day.day} {day:%B %Y}"


def _tidy(value: Any) -> Any:
    """Text from a database may be endless, or hold codes that HTML forbids or that reverse what follows."""
    if type(value) is not str:
        return round(value, 2) if isinstance(value, float) else value
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "", value)
    return text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL] + "…"
