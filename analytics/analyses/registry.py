"""The list of analyses, and what each one needs and gives.

An analysis is a module of plain functions:

    fit(data, settings) -> State               learn from a bounded sample of the users
    score(state, data, settings) -> Scored     rows for these users, whoever else is scored with them
    summarise(state, tallies) -> Summary       figures for all users

and, where it has use for them:

    suits(state, data, settings) -> bool       whether a stored model still applies to this data
    holds(state, data) -> bool                 whether it still fits well, although the queries changed
    refresh(state, data, settings) -> State    the cheap part of fitting, done again on every run
    survey(state, data) -> DataFrame           something from every user, before anyone is scored
    index(state, surveyed, settings, jobs)     the state, with what the survey found
    forget(state, ids) -> State                the model, less what it keeps about these users
    backtest(data, settings) -> [Comparison]   fit on the past, and judge on the latest data
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType


@dataclass(frozen=True)
class Analysis:
    path: str
    tables: tuple[str, ...] = ()
    #: The profile columns of [users] that it reads.
    profile: tuple[str, ...] = ()
    #: Whether it reads the numeric columns of [users], and whether [events] and [items].
    numbers: bool = False
    events: bool = False
    #: Whether it gives each user a list of `count` rows.
    lists: bool = False
    #: Result tables that it builds on.
    builds_on: tuple[str, ...] = ()
    #: Whether its model is stored, and after how many days of newer data it is fitted anew.
    stored: bool = False
    lifetime: int | None = None
    #: Whether that model can hold anything about one user, and so has a `forget`.
    keeps_individuals: bool = False
    #: A slow import that `fit` needs.
    fits_with: str | None = None
    #: Settings that can change without a new fit.
    scoring_settings: tuple[str, ...] = ()

    @property
    def module(self) -> ModuleType:
        return import_module(f"analytics.analyses.{self.path}")


#: In the order of a run.
ANALYSES = {
    "overview": Analysis("overview.totals", profile=("country", "signed_up_at"), events=True),
    "locate": Analysis("locate.locations", ("locations",), profile=("ip",)),
    "gender": Analysis(
        "gender.genders",
        ("genders",),
        profile=("first_name", "full_name", "gender", "country"),
        builds_on=("locations",),
    ),
    "segment": Analysis(
        "segment.segments",
        ("segments", "user_segments"),
        numbers=True,
        events=True,
        builds_on=("user_segments",),
        stored=True,
        keeps_individuals=True,
        fits_with="sklearn.cluster",
    ),
    "similar": Analysis(
        "similar.similar_users",
        ("similar_users",),
        numbers=True,
        events=True,
        lists=True,
        fits_with="analytics.analyses.similar.similar_users",
    ),
    "recommend": Analysis(
        "recommend.recommendations",
        ("recommendations", "similar_items"),
        events=True,
        stored=True,
        lists=True,
        lifetime=30,
        scoring_settings=("count",),
    ),
    "next-order": Analysis("behavioral.next_order", ("next_orders",), events=True, stored=True, lifetime=30),
    "forecast": Analysis("forecast.forecasts", ("forecasts",), events=True, stored=True, lifetime=30),
}
#: Those that have a `backtest`.
PREDICTORS = ("similar", "recommend", "next-order", "forecast")
