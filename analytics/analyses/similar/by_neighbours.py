"""The backtest of similar users: do the neighbours' items predict better than popularity?"""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from analytics.dataset import Dataset
from analytics.ids import rows_of
from analytics.modelling import features, links, ranking
from analytics.modelling.comparison import Comparison
from analytics.modelling.purchase_log import log_of

COUNT = 10


def backtest_neighbours(data: Dataset, find_neighbours: Callable[[Dataset], pl.DataFrame]) -> Comparison:
    """Only items new to the user count: neighbours share the user's own items by construction."""
    log = log_of(data)
    split = ranking.latest_split(log, repeats=False, seed=data.seed)
    how = ranking.described(split, data)
    as_of = data.as_of + timedelta(days=split.cut) if data.as_of and split.cut is not None else data.as_of
    # The users' own columns have no dates, so they may know the future.
    past = replace(data, users=data.users.select("id"), events=data.purchases[split.past.origin], as_of=as_of)
    pairs = find_neighbours(past)

    asked = pl.DataFrame({"user_id": data.users["id"].gather(split.users)}).with_row_index("query")
    pairs = asked.join(pairs, on="user_id").sort("query", "position")
    neighbours = rows_of(pairs["similar_user_id"], data.users["id"]).to_numpy()
    bought = features.item_matrix(past, pl.int_range(log.items, eager=True), log.items, quantities=False)
    by_user = links.Links(
        bought.indptr.astype(np.int64), bought.indices.astype(np.int32), np.ones(bought.nnz, np.float32)
    )
    votes = links.Links(
        np.searchsorted(pairs["query"].to_numpy(), np.arange(len(split.queries) + 1)),
        neighbours.astype(np.int32),
        pairs["similarity"].to_numpy().astype(np.float32),
    )

    popularity = split.past.popularity
    by_popularity = np.argsort(-popularity, kind="stable")
    offered = {name: np.full((len(split.queries), COUNT), -1) for name in ("neighbours", "popular")}
    scores, touched = np.zeros(log.items, np.float32), np.empty(log.items + 1, np.int32)
    for query, (start, end) in enumerate(zip(split.queries.start, split.queries.end, strict=True)):
        seen = log.item[start:end]
        popular = np.setdiff1d(by_popularity[: COUNT + len(seen)], seen)
        voted = np.setdiff1d(touched[: links.spread(votes, query, by_user, scores, touched)], seen)
        for name, items, weight in (("popular", popular, 0), ("neighbours", np.union1d(voted, popular), 1)):
            best = items[np.lexsort((-popularity[items], -weight * scores[items]))[:COUNT]]
            offered[name][query, : len(best)] = best
        scores[voted], scores[seen] = 0, 0
    return ranking.judge([(split, offered)], "neighbours", "New items, from the neighbours' purchases", how, log.items)
