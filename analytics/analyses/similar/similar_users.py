"""The similar-users analysis."""

import polars as pl

from analytics.analyses.similar import svd
from analytics.config.settings import Similar
from analytics.dataset import Array, Dataset, Frames, Scored, State, Summary, rows_of
from analytics.errors import NotPossible
from analytics.modelling import neighbours
from analytics.modelling.verdicts import Comparison
from analytics.wording import counted


def fit(data: Dataset, settings: Similar) -> State:
    return svd.fit_space(data, settings) | {"seed": data.seed}


def _placed(state: State, data: Dataset) -> tuple[Array, Array]:
    placed: tuple[Array, Array] = data.once(
        ("places", state["fit"]), lambda: svd.place(state, svd.raw_rows(state, data))
    )
    return placed


def survey(state: State, data: Dataset) -> pl.DataFrame:
    """Anyone can be anyone's neighbour, so everyone is placed before anyone is scored."""
    placed, vectors = _placed(state, data)
    return pl.DataFrame([data.users["id"].gather(placed), pl.Series("vector", vectors)])


def index(state: State, surveyed: pl.DataFrame, settings: Similar, jobs: int) -> State:
    if surveyed.height < 2:
        raise NotPossible("Too little data: fewer than two users have a place at this rank. Raise --rank.")
    surveyed = surveyed if surveyed["id"].is_sorted() else surveyed.sort("id")
    built = neighbours.build(surveyed["vector"].to_numpy(), settings.count + 1, state["seed"], jobs)
    return state | {"ids": surveyed["id"], "index": built}


def score(state: State, data: Dataset, settings: Similar) -> Scored:
    placed, vectors = _placed(state, data)
    ids = data.users["id"].gather(placed)
    own_rows = rows_of(ids, state["ids"]).fill_null(-1).to_numpy()
    found = neighbours.others(state["index"], vectors, own_rows, settings.count, data.jobs)
    rows = found.select(
        user_id=ids.gather(found["query"]),
        position="position",
        similar_user_id=state["ids"].gather(found["row"]),
        similarity="similarity",
    )
    return Scored({"similar_users": rows}, {"users": pl.DataFrame({"users": data.users.height, "placed": len(ids)})})


def backtest(data: Dataset, settings: Similar) -> list[Comparison]:
    from analytics.analyses.similar.by_neighbours import backtest_neighbours

    return [backtest_neighbours(data, lambda past: _neighbour_rows(past, settings))]


def _neighbour_rows(data: Dataset, settings: Similar) -> pl.DataFrame:
    state = fit(data, settings)
    state = index(state, survey(state, data), settings, data.jobs)
    return score(state, data, settings).tables["similar_users"]


def summarise(state: State, tallies: Frames) -> Summary:
    users, placed = tallies["users"].sum().row(0)
    exact = len(state["index"].centres) == 1
    figures = {
        "users": users,
        "with_neighbours": placed,
        "without_activity": users - placed,
        "basis": "items" if "items" in state else "features",
        "rank": state["projection"].shape[1],
        "exact": exact,
    }
    notes = (
        [f"No neighbours for {counted(users - placed, 'user')} with no activity to compare."] if placed < users else []
    )
    notes += (
        []
        if exact
        else [f"At this size the search is approximate: it finds about {neighbours.RECALL:.0%} of the true neighbours."]
    )
    return Summary(figures, notes)
