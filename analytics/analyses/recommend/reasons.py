"""Why each item is offered, in a few words."""

import numpy as np
import polars as pl

from analytics.analyses.recommend.candidates import Candidates
from analytics.analyses.recommend.history import TIMES
from analytics.dataset import Array
from analytics.modelling import links
from analytics.modelling.kernels import kernel

#: The signal behind each kind of reason that names another item, for clicks and for baskets.
WORDING = {
    "follows": ("often follows ", "often follows "),
    "near": ("often goes with ", "often bought with "),
    "ease": ("liked by others who chose ", "liked by others who bought "),
}
RECENT_ITEMS = 20


class Reasons:
    """For the `top` candidates. Each kind of reason is null where it does not hold.

    `names` are the catalogue's; `verb` is what users do with an item.
    """

    def __init__(self, candidates: Candidates, top: pl.DataFrame, names: pl.Series, verb: str):
        self.candidates, self.names, self.verb = candidates, names, verb
        self.sources, self.rows = candidates.sources, top["row"].to_numpy()
        self.items = candidates.items[self.rows]
        self.starts = np.searchsorted(top["query"].to_numpy(), np.arange(len(candidates.queries) + 1))

    def had_before(self) -> pl.Expr:
        counts = self.candidates.own(self.candidates.history.figures[:, TIMES])
        times = pl.lit(pl.Series(counts[self.rows].astype(int)))
        once = pl.when(times == 1).then(pl.lit(f"{self.verb} before"))
        return once.when(times > 1).then(pl.format(f"{self.verb} {{}} times", times))

    def linked(self, signal: str) -> pl.Expr:
        cause = links.causes(*self.candidates.proposals.operands(signal), self.starts, self.items)
        return WORDING[signal.removesuffix("_short")][self.sources.baskets] + self._named(cause)

    def similar(self) -> pl.Expr:
        past, directions = self.candidates.history, self.sources.vectors.directions
        return "similar to " + self._named(_most_alike(past.starts, past.items, self.starts, self.items, directions))

    def first_of(self, reasons: list[pl.Expr], otherwise: str = "popular now") -> pl.Series:
        common = pl.when(pl.lit(pl.Series(self.sources.popularity[self.items] > 0))).then(pl.lit(otherwise))
        return pl.select(pl.coalesce(*reasons, common, pl.lit("new in the catalogue")).alias("reason")).to_series()

    def _named(self, cause: Array) -> pl.Expr:
        return pl.lit(self.names.gather(pl.Series(cause).replace(-1, None)))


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
