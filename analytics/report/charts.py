"""The geometry of the charts. Templates draw it, and escape every label.

Horizontal positions are percentages, so that a chart narrows on a phone while its text keeps its size.
"""

import json
from datetime import date
from functools import cache
from importlib.resources import files
from math import floor, log1p, log10
from typing import Any

from analytics.report.story import Figures
from analytics.wording import compact

COHORTS, COHORT_PERIODS = 12, 10
SHADES = 6
TREE_ROW = 30


def period_label(start: str, period: str) -> str:
    day = date.fromisoformat(start)
    if period == "quarter":
        return f"Q{(day.month + 2) // 3} {day.year}"
    return {"year": f"{day:%Y}", "month": f"{day:%b %Y}"}.get(period, f"{day.day} {day:%b %y}")


def round_ceiling(value: float) -> float:
    """The round number at or just above a value, whose half is round too."""
    step = 10.0 ** floor(log10(value)) if value > 0 else 1
    return next(step * factor for factor in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * factor >= value)


def columns(labels: list[str], *series: list[float], marks: int = 3) -> Figures:
    """Stacked columns, the first series lowest. Heights are shares of the plot."""
    stacks = [[max(value, 0) for value in values] for values in zip(*series, strict=True)]
    top, width = round_ceiling(max(map(sum, stacks))), 100 / len(labels)
    bars = [
        {
            "x": round((place + 0.1) * width, 2),
            "width": round(0.8 * width, 2),
            "top": sum(stack[: layer + 1]) / top,
            "height": value / top,
            "layer": layer,
            "title": f"{labels[place]}: {compact(value)}",
        }
        for place, stack in enumerate(stacks)
        for layer, value in enumerate(stack)
    ]
    places = sorted({round(mark * (len(labels) - 1) / (marks - 1)) for mark in range(marks)})
    ticks = [{"x": round((place + 0.5) * width, 2), "anchor": "middle", "text": labels[place]} for place in places]
    if width < 15:
        ticks[0] |= {"x": 0, "anchor": "start"}
        ticks[-1] |= {"x": 100, "anchor": "end"}
    return {"bars": bars, "ticks": ticks, "levels": [(1, compact(top)), (0.5, compact(top / 2))]}


def revenue_layers(growth: list[Figures]) -> tuple[list[float], list[float]]:
    """The users' and the guests' part of each column. Where refunds take one below zero, the other gives way."""
    guests = [min(max(row.get("guest_revenue", 0), 0), max(row["revenue"], 0)) for row in growth]
    return [row["revenue"] - part for row, part in zip(growth, guests, strict=True)], guests


def retention(overview: Figures) -> Figures | None:
    """A row for each cohort: the share of it that was active 1, 2, … periods after its first."""
    periods = [row["period"] for row in overview.get("growth", [])]
    active = {(cohort, period): users for cohort, period, users in overview.get("cohorts", [])}
    cohorts = [period for period in periods[:-1] if (period, period) in active][-COHORTS:]
    rows: list[Figures] = []
    for cohort in cohorts:
        later = periods[periods.index(cohort) + 1 :][:COHORT_PERIODS]
        shares = [active.get((cohort, period), 0) / active[cohort, cohort] for period in later]
        rows.append(
            {"label": period_label(cohort, overview["period"]), "size": active[cohort, cohort], "shares": shares}
        )
    if not rows:
        return None
    highest = max(share for row in rows for share in row["shares"]) or 1
    for row in rows:
        row["cells"] = [(share, round(share / highest * (SHADES - 1)) + (share > 0)) for share in row["shares"]]
    return {"rows": rows, "periods": max(len(row["cells"]) for row in rows)}


@cache
def _world() -> Any:
    return json.loads((files(__package__) / "world.json").read_text(encoding="utf-8"))


def world_map(countries: list[Figures]) -> Figures:
    """Shaded on a log scale, since one country usually has most of the users."""
    found = {row["country_code"]: row for row in countries}
    fewest, most = log1p(countries[-1]["users"]), log1p(countries[0]["users"])

    def painted(code: str) -> Figures:
        row = found.get(code)
        if row is None:
            return {"shade": 0}
        return {
            "shade": SHADES - round((most - log1p(row["users"])) / max(most - fewest, 1) * (SHADES - 2)),
            "title": f"{row['name']}: {row['users']:,}",
        }

    return {
        "outlines": [painted(code) | {"path": path} for code, path in _world()["outlines"].items()],
        "dots": [painted(code) | {"x": x, "y": y} for code, (x, y) in _world()["dots"].items() if code in found],
    }


def dendrogram(tree: Figures) -> Figures:
    """The root on the left and a row for each segment. `x` is a percentage of the branches' width."""
    lines: list[tuple[float, float, float, float]] = []
    leaves: list[Figures] = []

    def draw(node: Figures) -> tuple[float, float]:
        if "segment" in node:
            leaves.append({"segment": node["segment"], "y": (len(leaves) + 0.5) * TREE_ROW})
            return 100, leaves[-1]["y"]
        x = round(2 + 94 * (1 - node["height"] / (tree["height"] or 1)), 1)
        ends = [draw(child) for child in node["children"]]
        lines.extend([(x, y, end, y) for end, y in ends] + [(x, ends[0][1], x, ends[1][1])])
        return x, (ends[0][1] + ends[1][1]) / 2

    draw(tree)
    return {"lines": lines, "leaves": leaves, "height": len(leaves) * TREE_ROW}


def scatter(points: list[list[int]]) -> Figures:
    """The dots, and where each segment's number goes."""
    members: dict[int, list[list[int]]] = {}
    for point in points:
        members.setdefault(point[2], []).append(point)

    def middle(group: list[list[int]], axis: int) -> int:
        return sorted(point[axis] for point in group)[len(group) // 2]

    return {
        "points": points,
        "labels": [(middle(group, 0), middle(group, 1), number) for number, group in members.items()],
    }
