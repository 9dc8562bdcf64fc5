"""The first screen: headline numbers, and what the figures say in plain sentences."""

from collections.abc import Iterator

from analytics.modelling.countries import country_name
from analytics.report.story import Figures, Story
from analytics.wording import capitalised, compact, counted, number, percent

MOST_FINDINGS = 6


def headlines(story: Story) -> list[tuple[str, str]]:
    overview, found = story.figures("overview"), [(compact(story.users), "users")]
    if overview.get("orders"):
        if overview["buyers"] < story.users:
            found.append((compact(overview["buyers"]), story.people))
        found.append((compact(overview["orders"]), f"{overview['noun']}s"))
    if overview.get("revenue") and overview["orders"]:
        found += [
            (story.money(overview["revenue"]), "revenue"),
            (story.money(overview["revenue"] / overview["orders"]), "per order"),
        ]
    if countries(story):
        found.append((number(len(countries(story))), "countries" if len(countries(story)) > 1 else "country"))
    if segments := story.figures("segment").get("segments"):
        found.append((number(len(segments)), "segments"))
    return found[:5]


def countries(story: Story) -> list[Figures]:
    """By address or as declared, whichever places more users."""
    sources = [story.figures(name).get("countries", []) for name in ("locate", "overview")]
    fuller = max(sources, key=lambda rows: sum(row["users"] for row in rows))
    return [row | {"name": row.get("country") or country_name(row["country_code"])} for row in fuller]


def findings(story: Story) -> list[tuple[str, str]]:
    """Each is the part to stress and the rest of its sentence."""
    kinds = (_guests, _concentration, _returning, _segment, _ahead, _place, _best_seller, _gender, _joining)
    return [finding for kind in kinds for finding in kind(story)][:MOST_FINDINGS]


def _guests(story: Story) -> Iterator[tuple[str, str]]:
    if story.guest_share:
        yield f"Guests account for {story.guest_share}", f". They count in totals, but not as {story.people}."


def _concentration(story: Story) -> Iterator[tuple[str, str]]:
    overview = story.figures("overview")
    if top := overview.get("concentration"):
        whose = "all users'" if overview.get("guest_orders") else "all"
        what = story.users_revenue if overview["money"] else f"{whose} {overview['noun']}s"
        even = ", so it is spread quite evenly" if top["share"] < 1.5 * top["users"] else ""
        yield (
            f"{capitalised(percent(top['users']))} of {story.people} bring {percent(top['share'])} of {what}",
            f"{even}.",
        )


def _returning(story: Story) -> Iterator[tuple[str, str]]:
    overview = story.figures("overview")
    if buyers := overview.get("buyers"):
        idle = 1 - buyers / overview["users"]
        rest = f", and {percent(idle)} of all users have no {overview['noun']} yet." if idle >= 0.05 else "."
        yield (
            f"{capitalised(percent(overview['repeat_buyers'] / buyers))} of {story.people} came back",
            f" at least once{rest}",
        )


def _segment(story: Story) -> Iterator[tuple[str, str]]:
    figures = story.figures("segment")
    if len(segments := figures.get("segments", [])) < 2:
        return
    revenue = sum(segment["revenue"] for segment in segments)
    lead = max(segments, key=lambda segment: segment["revenue" if revenue > 0 else "size"])
    share = percent(lead["size"] / figures["users"])
    if revenue > 0:
        brought = f"{percent(lead['revenue'] / revenue)} of {story.users_revenue}"
        yield f"“{lead['name']}”", f" are {share} of users and bring {brought}."
    else:
        yield f"“{lead['name']}”", f" has {share} of users; none of the {len(segments)} segments has more."


def _ahead(story: Story) -> Iterator[tuple[str, str]]:
    if figures := story.figures("forecast"):
        staying = 1 - figures["expected_churners"] / max(figures["users"], 1)
        expected = figures["expected_spend"]
        spend = f", spending about {story.money(expected)} in all" if expected else ""
        yield (
            f"{capitalised(percent(staying))} of {story.people} should be back",
            f" within {counted(figures['horizon'], 'day')}{spend}.",
        )


def _place(story: Story) -> Iterator[tuple[str, str]]:
    if rows := countries(story):
        share = percent(rows[0]["users"] / sum(row["users"] for row in rows))
        others = (
            f"; the rest are in {counted(len(rows) - 1, 'other country', 'other countries')}" if len(rows) > 1 else ""
        )
        yield f"{rows[0]['name']} is home to {share}", f" of the users whose place is known{others}."


def _best_seller(story: Story) -> Iterator[tuple[str, str]]:
    overview = story.figures("overview")
    kind = "category" if len(overview.get("top_categories", [])) > 1 else "item"
    for best in overview.get("top_categories" if kind == "category" else "top_items", [])[:1]:
        yield (
            f"The leading {kind} is “{best['name']}”",
            f", with {percent(best['share'])} of {'sales' if overview['money'] else 'activity'}.",
        )


def _gender(story: Story) -> Iterator[tuple[str, str]]:
    shares = story.figures("gender").get("shares")
    if shares and shares["unknown"] < 1:
        yield (
            f"{capitalised(percent(shares['female']))} of users appear to be women",
            (
                f" and {percent(shares['male'])} men"
                + (f"; for {percent(shares['unknown'])} there is no telling." if shares["unknown"] else ".")
            ),
        )


def _joining(story: Story) -> Iterator[tuple[str, str]]:
    overview = story.figures("overview")
    if len(growth := overview.get("growth", [])) > 2 and any(period["new"] for period in growth):
        recent = growth[-(len(growth) // 3) :]
        share = sum(period["new"] for period in recent) / max(sum(period["new"] for period in growth), 1)
        yield (
            f"{capitalised(percent(share))} of users arrived",
            f" in the last {len(recent)} of {len(growth)} {overview['period']}s.",
        )
