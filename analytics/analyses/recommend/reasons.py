"""Why each item is offered, in a few words."""

import numpy as np
import polars as pl

from analytics.analyses.recommend.history import TIMES
from analytics.analyses.recommend.sources import Candidates
from analytics.dataset import Array
from analytics.modelling.cores import kernel

#: The signal behind each kind of reason that names another item, for clicks and for baskets.
WORDING = {
    "follows": ("often follows ", "often follows "),
    "near": ("often goes with ", "often bought with "),
    "ease": ("liked by others who chose ", "liked by others who bought "),
}
RECENT_ITEMS = 20


def reasons(candidates: Candidates, top: pl.DataFrame, names: pl.Series, verb: str) -> pl.Series:
    """`names` are the catalogue's; `verb` is what users do with an item."""
    sources, past, rows = candidates.sources, candidates.history, top["row"].to_numpy()
    items = candidates.items[rows]
    starts = np.searchsorted(top["query"].to_numpy(), np.arange(len(candidates.queries) + 1))
    signals = [candidates.sole_signal] if candidates.sole_signal else []
    if candidates.model == "ranker":
        signals = ["near", "ease", "follows"] if sources.baskets else ["follows", "near", "ease"]

    times = pl.lit(pl.Series(candidates.own(past.figures[:, TIMES])[rows].astype(int)))
    options: list[pl.Expr] = []
    if candidates.model not in ("popular", "bestsellers"):
        options.append(pl.when(times == 1).then(pl.lit(f"{verb} before")))
        options.append(pl.when(times > 1).then(pl.format(f"{verb} {{}} times", times)))
    for signal in signals:
        cause = candidates.cause(signal, starts, items)
        options.append(WORDING[signal.removesuffix("_short")][sources.baskets] + _named(cause, names))
    if candidates.model == "item2vec":
        cause = _most_alike(past.starts, past.items, starts, items, sources.vectors.directions)
        options.append("similar to " + _named(cause, names))
    common = "a bestseller" if candidates.model == "bestsellers" else "popular now"
    sold = pl.lit(pl.Series(sources.popularity[items] > 0))
    return pl.select(
        pl.coalesce(*options, pl.when(sold).then(pl.lit(common)), pl.lit("new in the catalogue")).alias("reason")
    ).to_series()


def _named(cause: Array, names: pl.Series) -> pl.Expr:
    return pl.lit(names.gather(pl.Series(cause).replace(-1, None)))


@kernel
def _most_alike(own_starts: Array, own_items: Array, starts: Array, items: Array, directions: Array) -> Array:
    cause = np.full(len(items), -1, np.int32)
    for query in range(len(starts) - 1):
        recent = own_items[own_starts[query] : own_starts[query + 1]][:RECENT_ITEMS]
        for row in range(starts[query], starts[query + 1]):
            best = 0.0
            for own in recent:
                alike = np.dot(directions[own], directions[items[row]])
                if alike > best:
                    cause[row], best = own, alike
    return cause
