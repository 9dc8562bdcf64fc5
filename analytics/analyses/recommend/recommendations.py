"""The recommend analysis.

What is stored is what is slow to make: Item2Vec's settings and vectors, and the ranker. Rules, EASE and
popularity are counted afresh on every run, so that last night's sales and new items count tonight.
"""

from dataclasses import fields
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from analytics.analyses.recommend import trials
from analytics.analyses.recommend.item2vec import Training
from analytics.analyses.recommend.learning import learn
from analytics.analyses.recommend.reasons import reasons
from analytics.analyses.recommend.sources import Candidates, Shop, Sources
from analytics.analyses.recommend.tuning import Tuned, tune
from analytics.analyses.recommend.vectors import Vectors, similar_items
from analytics.config.settings import Recommend
from analytics.dataset import Array, Dataset, Frames, Scored, State, Summary, id_text, rows_of
from analytics.errors import NotPossible
from analytics.modelling.cores import blocks, parallel_map
from analytics.modelling.features import item_names
from analytics.modelling.purchase_log import Log, Queries, Split
from analytics.modelling.verdicts import FEWEST_JUDGED, Comparison
from analytics.wording import counted, percent

#: Repeats are offered if at least this share of what returning users take is not new to them.
REPEATS_MATTER = 0.05
#: The ranker and the tuning learn from at most this many users and events.
LEARNING_USERS, LEARNING_EVENTS = 200_000, 2_000_000
BACKTEST_USERS = 20_000
SINGLE_SOURCES = ("item2vec", "rules", "ease")


def log_of(data: Dataset) -> Log:
    log = Log.of(data, data.items["id"])
    if np.count_nonzero(log.counts) < 2:
        raise NotPossible("Recommendations need events with an item_id, for at least two items. Add it to [events].")
    return log


def repeat_share(log: Log) -> float:
    returning = log.step > log.step[log.user_starts[log.user]]
    return float(log.repeated[returning].mean()) if returning.any() else 0.0


def shop_of(data: Dataset, repeats: bool, count: int, *, today: bool) -> Shop:
    """What is available today says nothing of what was on offer in the past."""
    finest = next((name for name in ("subcategory", "category") if name in data.items), None)
    category = data.items[finest].rank("dense").fill_null(0).to_numpy() if finest else np.zeros(data.items.height)
    offered = data.items["available"].to_numpy() if today else np.ones(data.items.height, bool)
    return Shop(offered.copy(), repeats, category.astype(np.int64), count)


def fit(data: Dataset, settings: Recommend) -> State:
    return _fit(data, log_of(data), settings)


def _fit(data: Dataset, log: Log, settings: Recommend) -> State:
    share = repeat_share(log)
    repeats = share >= REPEATS_MATTER if settings.repeats is None else settings.repeats
    given = settings.model_dump(include={field.name for field in fields(Training)}, exclude_none=True)
    tuned = tune(log, given, repeats, data.seed, data.jobs)
    state: State = {"model": settings.model, "repeats": repeats, "repeat_share": share, "tuned": tuned.state()}
    state |= {"asked": settings.model, "shape": _shape(data), "validation": [], "ranker": None}
    if settings.model in ("auto", "ranker"):
        drawn = min(LEARNING_USERS / log.users, LEARNING_EVENTS / len(log))
        some = log if drawn >= 1 else log.where((data.user_hashes < np.uint64(drawn * 2**64))[log.user])
        shop = shop_of(data, repeats, 10, today=False)
        embed = partial(tuned.fit, seed=data.seed)
        state["ranker"], state["validation"] = learn(some if len(some) else log, shop, embed, data.seed, data.jobs)
        state["model"] = _winner(state, settings.model)
    vectors = tuned.fit(log, data.seed)
    known = np.flatnonzero(vectors.known)
    # Half precision halves what the ledger holds, and a fresh model then scores as the stored one will.
    arrays = {name: getattr(vectors, name)[known].astype(np.float16) for name in ("inputs", "outputs")}
    return state | arrays | {"items": id_text(data.items["id"].gather(known)).to_list()}


def _winner(state: State, asked: str) -> str:
    checked = state["validation"][0] if state["validation"] else {}
    if state["ranker"] and (asked == "ranker" or checked.get("beats_baseline")):
        return "ranker"
    if asked == "ranker":
        raise NotPossible("Too little data to train the ranker: it needs users who came back. Use --model auto.")
    return str(checked.get("baseline", "history" if state["repeats"] else "popular"))


def _shape(data: Dataset) -> list[bool]:
    """What decides the ranker's columns."""
    return [data.dated, bool(shop_of(data, False, 1, today=False).category.any())]


def is_compatible(state: State, data: Dataset, settings: Recommend) -> bool:
    still_there = rows_of(pl.Series(state["items"], dtype=pl.String), data.items["id"]).is_not_null()
    return bool(state["shape"] == _shape(data) and 2 * still_there.sum() >= len(still_there))


def _vectors(state: State, data: Dataset, log: Log) -> Vectors:
    """The stored vectors, in the order of today's catalogue."""
    rows = rows_of(data.items["id"], pl.Series(state["items"], dtype=pl.String)).fill_null(-1).to_numpy()
    inputs, outputs = (np.pad(state[name], ((0, 1), (0, 0)))[rows].astype(np.float32) for name in ("inputs", "outputs"))
    return Tuned.restore(state["tuned"]).vectors(log, (inputs, outputs))


def refresh(state: State, data: Dataset, settings: Recommend) -> State:
    log, shop = log_of(data), shop_of(data, state["repeats"], settings.count, today=True)
    if not shop.offered.any():
        raise NotPossible("No item is available. Check `available` and the ids in the [items] query.")
    vectors = _vectors(state, data, log)
    return state | {
        "sources": Sources(log, shop, vectors, state["model"], data.seed, data.jobs),
        "catalogue": data.items["id"],
        "names": item_names(data.items),
        "verb": "bought" if data.order_noun == "order" else "chosen",
        "similar": similar_items(vectors, data.items["id"], shop.offered, settings.count, data.seed, data.jobs),
    }


def score(state: State, data: Dataset, settings: Recommend) -> Scored:
    queries = Queries.everyone(Log.of(data, state["catalogue"]))

    def recommend(block: slice) -> pl.DataFrame:
        candidates = Candidates(state["sources"], queries[block], state["model"])
        scores = trials.scores(candidates, state["ranker"])
        top = candidates.top(scores, settings.count)
        return top.select(
            "position",
            user=pl.col("query") + block.start,
            item=candidates.items[top["row"]],
            score=pl.Series(scores[top["row"]], dtype=pl.Float64).round_sig_figs(5),
            reason=reasons(candidates, top, state["names"], state["verb"]),
        )

    rows = pl.concat(parallel_map(recommend, blocks(len(queries), trials.QUERIES_A_BLOCK) or [slice(0, 0)], data.jobs))
    table = rows.select(
        data.users["id"].gather(rows["user"]).alias("user_id"),
        "position",
        state["catalogue"].gather(rows["item"]).alias("item_id"),
        "score",
        "reason",
    )
    users = pl.DataFrame({"users": rows["user"].n_unique(), "new": int((queries.start == queries.end).sum())})
    return Scored({"recommendations": table}, {"items": rows.group_by("item").len(), "users": users})


def summarise(state: State, tallies: Frames) -> Summary:
    offered = tallies["items"].group_by("item").agg(pl.col("len").sum()).sort("len", "item", descending=True)
    users, new = tallies["users"].sum().row(0)
    figures = {
        "model": state["model"],
        "repeats": state["repeats"],
        "repeat_share": round(state["repeat_share"], 4),
        "users": users,
        "without_history": new,
        "items_offered": offered.height,
        "most_offered": [
            {"name": state["names"][item], "users": count} for item, count in offered.head(10).iter_rows()
        ],
        "pairs": _pairs(state),
        "item2vec": state["tuned"]["training"],
        "validation": state["validation"],
    }
    notes = [f"Of what returning users take, {percent(state['repeat_share'])} is something that they had before."]
    if state["model"] in trials.BASELINES and not state["validation"] and state["asked"] == "auto":
        notes.append("Too few users came back to test a model, so the baseline is used.")
    if new:
        notes.append(f"What is popular goes to {counted(new, 'user')} with no history.")
    names = zip(
        id_text(state["catalogue"].gather(offered["item"])), state["names"].gather(offered["item"]), strict=True
    )
    named = {item: name for item, name in names if name != item}
    return Summary(figures, notes, tables={"similar_items": state["similar"]}, item_names=named)


def _pairs(state: State) -> list[dict[str, Any]]:
    """The most popular items, each with those most like it."""
    pairs = []
    for item in state["sources"].popular[:8].tolist():
        alike = (
            state["similar"].filter(pl.col("item_id") == state["catalogue"].slice(item, 1))["similar_item_id"].head(3)
        )
        names = state["names"].gather(rows_of(alike, state["catalogue"])).to_list()
        pairs += [{"item": state["names"][item], "with": names}] if names else []
    return pairs


def held_back(data: Dataset, log: Log, repeats: bool | None) -> tuple[Split, str, bool]:
    """The split for a backtest, how to describe it, and whether repeats count: that too is judged on the past."""
    split = trials.latest_split(log, True, BACKTEST_USERS, data.seed, FEWEST_JUDGED)
    if repeats is None:
        repeats = len(split.past) > 0 and repeat_share(split.past) >= REPEATS_MATTER
    if not repeats:
        split = trials.latest_split(log, False, BACKTEST_USERS, data.seed, FEWEST_JUDGED)
    if len(split.queries) < 2 or np.count_nonzero(split.past.counts) < 2:
        raise NotPossible("Too little data for a backtest: it needs users who came back for another item.")
    if split.cut is None or data.as_of is None:
        return split, f"Each user's last {'order' if log.baskets else 'item'} is held back", repeats
    return split, f"Fitted before {data.as_of + timedelta(days=split.cut):%Y-%m-%d}", repeats


def predictions(data: Dataset, split: Split, settings: Recommend) -> tuple[str, dict[str, Array]]:
    """The model that `settings` lead to, and what every model offers, from the past alone."""
    state = _fit(data, split.past, settings)
    shop = shop_of(data, state["repeats"], settings.count, today=False)
    sources = Sources(split.past, shop, _vectors(state, data, split.past), "ranker", data.seed, data.jobs)
    models = [
        *(["ranker"] if state["ranker"] else []),
        *SINGLE_SOURCES,
        *trials.BASELINES[: 2 + shop.repeats],
        state["model"],
    ]
    return state["model"], {
        name: trials.offers(sources, split, name, state["ranker"], data.jobs) for name in dict.fromkeys(models)
    }


def backtest(data: Dataset, settings: Recommend) -> list[Comparison]:
    log = log_of(data)
    split, how, repeats = held_back(data, log, settings.repeats)
    used, offered = predictions(data, split, settings.updated({"repeats": repeats}))
    # Where `auto` fell back on a baseline, the question is still whether the ranker would have done better.
    judged = "ranker" if settings.model == "auto" and "ranker" in offered else used
    result = trials.judge([(split, offered)], judged, trials.task_name(log), how, data.items.height)
    return [result | {"used": used, "repeats": repeats}]
