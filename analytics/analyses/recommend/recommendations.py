"""The recommend analysis.

What is stored is what is slow to make: Item2Vec's settings and vectors, and the ranker. Rules, EASE and
popularity are counted afresh on every run, so that last night's sales and new items count tonight.
"""

from dataclasses import asdict, dataclass, fields
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from analytics.analyses.model import Context, Model, Scored, Scorer, Summary
from analytics.analyses.recommend import Pair, Recommend, RecommendFigures
from analytics.analyses.recommend.item2vec import Training
from analytics.analyses.recommend.learning import learn, task_name
from analytics.analyses.recommend.ranker import Ranker
from analytics.analyses.recommend.ranker_features import format_1_names
from analytics.analyses.recommend.reasons import Reasons
from analytics.analyses.recommend.recommenders import (
    QUERIES_A_BLOCK,
    RECOMMENDERS,
    Ease,
    Item2Vec,
    Recommender,
    Rules,
    baselines,
)
from analytics.analyses.recommend.sources import Shop, Sources
from analytics.analyses.recommend.tuning import Tuned, tune
from analytics.analyses.recommend.vectors import Vectors, similar_items
from analytics.dataset import Array, Dataset, Frames
from analytics.errors import NotPossible
from analytics.ids import id_text, rows_of
from analytics.modelling import ranking
from analytics.modelling.comparison import Comparison
from analytics.modelling.cores import blocks, parallel_map
from analytics.modelling.features import item_names
from analytics.modelling.purchase_log import Log, Queries, log_of, require_items
from analytics.wording import counted, percent

#: Repeats are offered if at least this share of what returning users take is not new to them.
REPEATS_MATTER = 0.05
#: The ranker and the tuning learn from at most this many users and events.
LEARNING_USERS, LEARNING_EVENTS = 200_000, 2_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class RecommendModel(Model[Recommend, RecommendFigures]):
    #: The name of the recommender in use.
    model: str
    repeats: bool
    repeat_share: float
    tuned: Tuned
    #: The ids that have vectors, and those vectors.
    items: list[str]
    inputs: Array
    outputs: Array
    ranker: Ranker | None
    validation: list[Comparison]
    #: These decide which features the ranker is given.
    dated: bool
    categorised: bool

    @classmethod
    def check(cls, data: Dataset, settings: Recommend) -> None:
        require_items(data)
        _require_offers(data)

    @classmethod
    def fit(cls, data: Dataset, settings: Recommend) -> Self:
        return cls.of_log(log_of(data), data, settings)

    @classmethod
    def of_log(cls, log: Log, data: Dataset, settings: Recommend) -> Self:
        share = _repeat_share(log)
        repeats = share >= REPEATS_MATTER if settings.repeats is None else settings.repeats
        given = settings.model_dump(include={field.name for field in fields(Training)}, exclude_none=True)
        tuned, shop = tune(log, given, repeats, data.seed, data.jobs), _shop(data, repeats, 10, today=False)
        ranker, validation, chosen = None, list[Comparison](), str(settings.model)
        if settings.model in ("auto", "ranker"):
            drawn = min(LEARNING_USERS / log.users, LEARNING_EVENTS / len(log))
            some = log if drawn >= 1 else log.where((data.user_hashes < np.uint64(drawn * 2**64))[log.user])
            embed = partial(tuned.fit, seed=data.seed)
            ranker, validation = learn(some if len(some) else log, shop, embed, data.seed, data.jobs)
            chosen = _winner(settings.model, ranker, validation, repeats)
        vectors = tuned.fit(log, data.seed)
        known = np.flatnonzero(vectors.known)
        return cls(
            model=chosen,
            repeats=repeats,
            repeat_share=share,
            tuned=tuned,
            items=id_text(data.items["id"].gather(known)).to_list(),
            # Half precision halves what the ledger holds, and a fresh model then scores as the stored one will.
            inputs=vectors.inputs[known].astype(np.float16),
            outputs=vectors.outputs[known].astype(np.float16),
            ranker=ranker,
            validation=validation,
            dated=data.dated,
            categorised=bool(shop.category.any()),
        )

    @property
    def recommender(self) -> Recommender:
        return self.ranker if self.ranker and self.model == Ranker.name else RECOMMENDERS[self.model]

    def is_compatible(self, data: Dataset, settings: Recommend) -> bool:
        still_there = rows_of(pl.Series(self.items, dtype=pl.String), data.items["id"]).is_not_null()
        same_features = self.dated == data.dated and self.categorised == _categories(data).any()
        return bool(same_features and 2 * still_there.sum() >= len(still_there))

    def vectors(self, data: Dataset, log: Log) -> Vectors:
        """In the order of today's catalogue."""
        rows = rows_of(data.items["id"], pl.Series(self.items, dtype=pl.String)).fill_null(-1).to_numpy()
        inputs, outputs = (
            np.pad(each, ((0, 1), (0, 0)))[rows].astype(np.float32) for each in (self.inputs, self.outputs)
        )
        return self.tuned.vectors(log, (inputs, outputs))

    def scorer(self, data: Dataset, settings: Recommend, context: Context) -> "RecommendScorer":
        log, shop = log_of(data), _shop(data, self.repeats, settings.count, today=True)
        _require_offers(data)
        vectors = self.vectors(data, log)
        return RecommendScorer(
            self,
            Sources(log, shop, vectors, self.recommender.needs(shop), data.seed, data.jobs),
            catalogue=data.items["id"],
            names=item_names(data.items),
            verb="bought" if data.order_noun == "order" else "chosen",
            similar=similar_items(vectors, data.items["id"], shop.offered, settings.count, data.seed, data.jobs),
            untested=settings.model == "auto" and not self.validation,
        )

    @classmethod
    def backtest(cls, data: Dataset, settings: Recommend) -> list[Comparison]:
        log, repeats = log_of(data), settings.repeats
        split = ranking.latest_split(log, repeats=True, seed=data.seed)
        if repeats is None:  # That too is judged on the past.
            repeats = len(split.past) > 0 and _repeat_share(split.past) >= REPEATS_MATTER
        if not repeats:
            split = ranking.latest_split(log, repeats=False, seed=data.seed)
        how = ranking.described(split, data)
        model = cls.of_log(split.past, data, settings.updated({"repeats": repeats}))
        # Where `auto` fell back on a baseline, the question is still whether the ranker would have done better.
        judged = (model.ranker or model.recommender).name
        offered = model.offers_of_all(split, data, settings.count)
        comparison = ranking.judge([(split, offered)], judged, task_name(log), how, data.items.height)
        comparison["used"], comparison["repeats"] = model.model, repeats
        return [comparison]

    def offers_of_all(self, split: ranking.Split, data: Dataset, count: int) -> dict[str, Array]:
        """What every recommender offers, from the past alone."""
        shop = _shop(data, self.repeats, count, today=False)
        sources = Sources(split.past, shop, self.vectors(data, split.past), Ranker.needs(shop), data.seed, data.jobs)
        every = [self.ranker, Item2Vec(), Rules(), Ease(), *baselines(shop), self.recommender]
        distinct = {each.name: each for each in every if each}
        return {name: each.offers(sources, split.queries, data.jobs) for name, each in distinct.items()}

    @classmethod
    def from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        dated, categorised = stored["shape"]
        if stored["ranker"]:
            stored["ranker"]["trees"]["features"] = format_1_names(dated, categorised, stored["repeats"])
        return stored | {"dated": dated, "categorised": categorised}


@dataclass(frozen=True, eq=False)
class RecommendScorer(Scorer[RecommendFigures]):
    model: RecommendModel
    sources: Sources
    catalogue: pl.Series
    names: pl.Series
    verb: str
    #: The table `similar_items`.
    similar: pl.DataFrame
    untested: bool

    def score(self, data: Dataset) -> Scored:
        queries, recommender = Queries.everyone(Log.of(data, self.catalogue)), self.model.recommender

        def recommend(block: slice) -> pl.DataFrame:
            candidates = recommender.candidates(self.sources, queries[block])
            scores = recommender.score(candidates)
            top = candidates.top(scores)
            return top.select(
                "position",
                user=pl.col("query") + block.start,
                item=candidates.items[top["row"]],
                score=pl.Series(scores[top["row"]], dtype=pl.Float64).round_sig_figs(5),
                reason=recommender.explain(Reasons(candidates, top, self.names, self.verb)),
            )

        rows = pl.concat(parallel_map(recommend, blocks(len(queries), QUERIES_A_BLOCK) or [slice(0, 0)], data.jobs))
        table = rows.select(
            data.users["id"].gather(rows["user"]).alias("user_id"),
            "position",
            self.catalogue.gather(rows["item"]).alias("item_id"),
            "score",
            "reason",
        )
        users = pl.DataFrame({"users": rows["user"].n_unique(), "new": int((queries.start == queries.end).sum())})
        return Scored({"recommendations": table}, {"items": rows.group_by("item").len(), "users": users})

    def summarise(self, tallies: Frames) -> Summary[RecommendFigures]:
        model = self.model
        offered = tallies["items"].group_by("item").agg(pl.col("len").sum()).sort("len", "item", descending=True)
        users, new = tallies["users"].sum().row(0)
        figures = RecommendFigures(
            model=model.model,
            repeats=model.repeats,
            repeat_share=round(model.repeat_share, 4),
            users=users,
            without_history=new,
            items_offered=offered.height,
            most_offered=[{"name": self.names[item], "users": count} for item, count in offered.head(10).iter_rows()],
            pairs=self._pairs(),
            item2vec=asdict(model.tuned.training),
            validation=model.validation,
        )
        notes = [f"Of what returning users take, {percent(model.repeat_share)} is something that they had before."]
        if self.untested:
            notes.append("Too few users came back to test a model, so the baseline is used.")
        if new:
            notes.append(f"What is popular goes to {counted(new, 'user')} with no history.")
        names = zip(id_text(self.catalogue.gather(offered["item"])), self.names.gather(offered["item"]), strict=True)
        named = {item: name for item, name in names if name != item}
        return Summary(figures, notes, tables={"similar_items": self.similar}, item_names=named)

    def _pairs(self) -> list[Pair]:
        """The most popular items, each with those most like it."""
        pairs: list[Pair] = []
        for item in self.sources.popular[:8].tolist():
            alike = self.similar.filter(pl.col("item_id") == self.catalogue.slice(item, 1))["similar_item_id"].head(3)
            if names := self.names.gather(rows_of(alike, self.catalogue)).to_list():
                pairs.append({"item": self.names[item], "with": names})
        return pairs


def _require_offers(data: Dataset) -> None:
    if not data.items["available"].any():
        raise NotPossible("No item is available. Check `available` and the ids in the [items] query.")


def _repeat_share(log: Log) -> float:
    returning = log.step > log.step[log.user_starts[log.user]]
    return float(log.repeated[returning].mean()) if returning.any() else 0.0


def _categories(data: Dataset) -> Array:
    finest = next((name for name in ("subcategory", "category") if name in data.items), None)
    numbers = data.items[finest].rank("dense").fill_null(0).to_numpy() if finest else np.zeros(data.items.height)
    return numbers.astype(np.int64)


def _shop(data: Dataset, repeats: bool, count: int, *, today: bool) -> Shop:
    """What is available today says nothing of what was on offer in the past."""
    offered = data.items["available"].to_numpy() if today else np.ones(data.items.height, bool)
    return Shop(offered.copy(), repeats, _categories(data), count)


def _winner(asked: str, ranker: Ranker | None, validation: list[Comparison], repeats: bool) -> str:
    if ranker and (asked == Ranker.name or any(each["beats_baseline"] for each in validation)):
        return Ranker.name
    if asked == Ranker.name:
        raise NotPossible("Too little data to train the ranker: it needs users who came back. Use --model auto.")
    return validation[0]["baseline"] if validation else "history" if repeats else "popular"
