"""The similar-users analysis."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from analytics.analyses.model import Context, Model, Scored, Scorer, Summary
from analytics.analyses.similar import Similar, SimilarFigures, svd
from analytics.analyses.similar.basis import Basis, Matrix, choose_basis, has_activity, lengths
from analytics.dataset import Array, Dataset, Frames
from analytics.errors import AnalyticsError, NotPossible
from analytics.ids import rows_of
from analytics.modelling import neighbours
from analytics.modelling.comparison import Comparison
from analytics.modelling.cores import one_thread
from analytics.wording import counted

DEFAULT_RANK = 64


@dataclass(frozen=True, eq=False)
class SimilarModel(Model[Similar, SimilarFigures]):
    basis: Basis
    #: Takes a weighted row into the space.
    projection: Array

    @classmethod
    def check(cls, data: Dataset, settings: Similar) -> None:
        rows = choose_basis(data, settings).rows(data)
        if settings.rank and settings.rank > min(rows.shape):
            raise AnalyticsError(
                f"--rank {settings.rank} is more than this data has. Its full rank is {min(rows.shape)}."
            )

    @classmethod
    def fit(cls, data: Dataset, settings: Similar) -> Self:
        basis = choose_basis(data, settings)
        _, matrix = _active(basis, basis.rows(data))
        rank = min(settings.rank or DEFAULT_RANK, *matrix.shape)
        values, directions = svd.truncated_svd(matrix, rank, data.seed, data.jobs)
        return cls(basis, directions / values if settings.weighting == "none" else directions)

    def place(self, rows: Matrix) -> tuple[Array, Array]:
        """Which rows have a place in the space, and their unit vectors."""
        active, matrix = _active(self.basis, rows)
        with one_thread():
            vectors = matrix @ self.projection
        sizes = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        # What lies outside the kept dimensions has no direction within them.
        smallest_gain = np.linalg.norm(self.projection, axis=0).min()
        placed = sizes > 10 * svd.NEGLIGIBLE * smallest_gain * lengths(matrix)
        vectors /= np.where(placed, sizes, 1)[:, None]
        return active[placed], vectors.astype(np.float32)[placed]

    def place_users(self, data: Dataset) -> tuple[Array, Array]:
        return data.once(self, lambda: self.place(self.basis.rows(data)))

    def _vectors(self, data: Dataset) -> pl.DataFrame:
        placed, vectors = self.place_users(data)
        return pl.DataFrame([data.users["id"].gather(placed), pl.Series("vector", vectors)])

    def scorer(self, data: Dataset, settings: Similar, context: Context) -> "NeighbourScorer":
        """Anyone can be anyone's neighbour, so everyone is placed before anyone is scored."""
        placed = context.survey(self._vectors)
        if placed.height < 2:
            raise NotPossible("Too little data: fewer than two users have a place at this rank. Raise --rank.")
        placed = placed if placed["id"].is_sorted() else placed.sort("id")
        index = neighbours.build(placed["vector"].to_numpy(), settings.count + 1, data.seed, data.jobs)
        return NeighbourScorer(self, placed["id"], index, settings.count)

    @classmethod
    def backtest(cls, data: Dataset, settings: Similar) -> list[Comparison]:
        from analytics.analyses.similar.by_neighbours import backtest_neighbours

        def neighbour_rows(past: Dataset) -> pl.DataFrame:
            scorer = cls.fit(past, settings).scorer(past, settings, Context.of(past))
            return scorer.score(past).tables["similar_users"]

        return [backtest_neighbours(data, neighbour_rows)]


@dataclass(frozen=True, eq=False)
class NeighbourScorer(Scorer[SimilarFigures]):
    model: SimilarModel
    #: Of everyone in the index.
    ids: pl.Series
    index: neighbours.Index
    count: int

    def score(self, data: Dataset) -> Scored:
        placed, vectors = self.model.place_users(data)
        ids = data.users["id"].gather(placed)
        own_rows = rows_of(ids, self.ids).fill_null(-1).to_numpy()
        found = neighbours.others(self.index, vectors, own_rows, self.count, data.jobs)
        rows = found.select(
            user_id=ids.gather(found["query"]),
            position="position",
            similar_user_id=self.ids.gather(found["row"]),
            similarity="similarity",
        )
        users = pl.DataFrame({"users": data.users.height, "placed": len(ids)})
        return Scored({"similar_users": rows}, {"users": users})

    def summarise(self, tallies: Frames) -> Summary[SimilarFigures]:
        users, placed = tallies["users"].sum().row(0)
        figures = SimilarFigures(
            users=users,
            with_neighbours=placed,
            without_activity=users - placed,
            basis=self.model.basis.name,
            rank=self.model.projection.shape[1],
            exact=len(self.index.centres) == 1,
        )
        notes = []
        if placed < users:
            notes.append(f"No neighbours for {counted(users - placed, 'user')} with no activity to compare.")
        if not figures["exact"]:
            found = f"{neighbours.RECALL:.0%} of the true neighbours"
            notes.append(f"At this size the search is approximate: it finds about {found}.")
        return Summary(figures, notes)


def _active(basis: Basis, rows: Matrix) -> tuple[Array, Matrix]:
    """The rows with any activity, and those rows weighted."""
    active = np.flatnonzero(has_activity(rows))
    return active, basis.weighted(rows if len(active) == rows.shape[0] else rows[active])
