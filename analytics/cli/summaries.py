"""How each analysis's figures look in a terminal."""

from collections.abc import Callable
from typing import Any

from analytics.cli import output
from analytics.wording import counted, number, percent

Figures = dict[str, Any]


def _shares(label: str, counts: dict[str, int], total: int) -> None:
    rows = [(name, number(count), percent(count / total)) for name, count in counts.items()]
    output.table((label, "users", "share"), rows)


def overview(figures: Figures) -> None:
    parts = [counted(figures["users"], "user")]
    parts += [counted(figures["orders"], figures["noun"])] if figures["orders"] else []
    parts += [f"revenue {figures['revenue']:,.2f}"] if figures["money"] else []
    parts += [f"from {figures['first_event']} to {figures['last_event']}"] if "first_event" in figures else []
    output.say(", ".join(parts) + ".")


def gender(figures: Figures) -> None:
    _shares("gender", figures["counts"], figures["users"])


def locate(figures: Figures) -> None:
    output.say(", ".join(f"{number(count)} {status.replace('_', ' ')}" for status, count in figures["counts"].items()))
    _shares("country", {row["country"]: row["users"] for row in figures["countries"][:6]}, figures["users"])


def segment(figures: Figures) -> None:
    output.table(
        ("id", "segment", "users", "share", "description"),
        [
            (
                row["id"],
                row["name"],
                number(row["size"]),
                percent(row["size"] / figures["users"]),
                row["description"],
            )
            for row in figures["segments"]
        ],
    )


def similar(figures: Figures) -> None:
    output.say(
        f"Neighbours for {counted(figures['with_neighbours'], 'user')}, "
        f"by {figures['basis']} at rank {figures['rank']}."
    )


def recommend(figures: Figures) -> None:
    repeats = "with" if figures["repeats"] else "without"
    output.say(
        f"Model: {figures['model']}, {repeats} repeats. Lists for {counted(figures['users'], 'user')}, "
        f"drawing on {counted(figures['items_offered'], 'item')}."
    )
    output.table(
        ("offered most", "users"),
        [(row["name"], number(row["users"])) for row in figures["most_offered"][:5]],
    )


def next_order(figures: Figures) -> None:
    output.say(f"Model: {figures['model']}, for {counted(figures['users'], 'buyer')}.")
    rows = [(row["category"], percent(row["probability"])) for row in figures["categories"][:6]]
    output.table(("category", "mean chance"), rows)


def forecast(figures: Figures) -> None:
    output.say(
        f"Model: {figures['model']}, for {counted(figures['users'], 'customer')} "
        f"over {counted(figures['horizon'], 'day')}."
    )
    totals = {
        "customers expected not to order": figures["expected_churners"],
        "expected orders": figures["expected_orders"],
        "expected spend": figures["expected_spend"],
        "spend at risk": figures["spend_at_risk"],
    }
    output.table(("", ""), [(label, number(round(total))) for label, total in totals.items() if total is not None])


def backtest(figures: Figures) -> None:
    from analytics.modelling.verdicts import figure

    for name, comparisons in figures["backtests"].items():
        for each in comparisons:
            output.heading(f"{name}: {each['task']}")
            output.say(f"{each['split']}; {counted(each['users'], 'user')}.")
            metrics = list(dict.fromkeys(metric for row in each["models"].values() for metric in row))
            output.table(
                ("model", *metrics),
                [
                    (
                        model + " (baseline)" * (model == each["baseline"]),
                        *(figure(row.get(metric)) for metric in metrics),
                    )
                    for model, row in each["models"].items()
                ],
            )
            if each["model"] != each["baseline"]:
                low, high = map(figure, each["interval"])
                output.say(
                    f"Difference in {each['metric']}: {figure(each['difference'])} (95% interval {low} to {high})."
                )
            if tenths := each.get("calibration"):
                pairs = ", ".join(f"{row['predicted']:.0%} → {row['actual']:.0%}" for row in tenths)
                output.say(f"Calibration, predicted → actual: {pairs}.")
            output.say(each["verdict"])
    for name, reason in figures["skipped"].items():
        output.heading(f"{name}: skipped")
        output.say(reason)


#: The heading of each analysis, and what prints its figures.
SUMMARIES: dict[str, tuple[str, Callable[[Figures], None]]] = {
    "overview": ("Overview", overview),
    "locate": ("Locations", locate),
    "gender": ("Gender", gender),
    "segment": ("Segments", segment),
    "similar": ("Similar users", similar),
    "recommend": ("Recommendations", recommend),
    "next-order": ("Next order", next_order),
    "forecast": ("Forecast", forecast),
    "backtest": ("Backtest", backtest),
}
