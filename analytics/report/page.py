"""Rendering the page.

Each analysis has a template, which names its `section` and says `how_to_enable` it. Given its `figures`, a macro
named for a section draws there across the page, and one whose name ends in `_panel` draws beside others.
"""

import re
from dataclasses import replace
from datetime import date
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from analytics import wording
from analytics.analyses.registry import ANALYSES
from analytics.modelling.comparison import figure
from analytics.report import charts, first_screen
from analytics.report.story import Story

#: Paul Tol's "muted" scheme, which stays distinct to colour-blind readers. Numbers tell segments apart too.
PALETTE = ("#332288", "#CC6677", "#117733", "#88CCEE", "#DDCC77", "#882255", "#44AA99", "#999933", "#AA4499")
LIGHT = ("#88CCEE", "#DDCC77")
LONGEST_LABEL = 400


def render(story: Story, title: str, *, synthetic: bool, currency: str | None = None) -> str:
    story = replace(story, currency=(currency or "").strip())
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
        "money": story.money,
        "percent": wording.percent,
        "counted": wording.counted,
        "capitalised": wording.capitalised,
        "figure": figure,
        "day": _day,
    }
    segments = story.figures("segment").get("segments", [])
    colours = {segment["id"]: PALETTE[place % len(PALETTE)] for place, segment in enumerate(segments)}
    shared = {
        "charts": charts,
        "story": story,
        "colours": colours,
        "inks": {number: "#1c2330" if colour in LIGHT else "#fff" for number, colour in colours.items()},
        "segment_names": {segment["id"]: segment["name"] for segment in segments},
    }
    drawn = {
        name: vars(
            environment.get_template(f"analyses/{name}.html").make_module(shared | {"figures": story.figures(name)})
        )
        for name in ANALYSES
    }

    def parts(macro: str) -> Markup:
        return Markup().join(own[macro]() for name, own in drawn.items() if story.figures(name) and macro in own)

    def missing(section: str) -> list[str]:
        return [
            own["how_to_enable"] for name, own in drawn.items() if own["section"] == section and not story.figures(name)
        ]

    def older(section: str) -> list[str]:
        return [
            note
            for name, note in story.older.items()
            if (drawn[name]["section"] if name in drawn else "trust") == section
        ]

    return environment.get_template("page.html").render(
        shared,
        title=title,
        synthetic=synthetic,
        headlines=first_screen.headlines(story),
        findings=first_screen.findings(story),
        countries=first_screen.countries(story),
        made_at=max(run.finished_at for run in story.runs.values()),
        parts=parts,
        missing=missing,
        older=older,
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
