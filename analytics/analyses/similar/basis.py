"""What users are compared by: the items that they bought, or their features."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from scipy import sparse

from analytics.analyses.similar import Similar
from analytics.dataset import Array, Dataset
from analytics.errors import NotPossible
from analytics.ids import id_text, rows_of
from analytics.modelling.features import Features, item_matrix, item_names
from analytics.modelling.scaling import ColumnScale, fit_scale, scaled

#: A row for each user: sparse for items, dense for features.
Matrix = Any


class Basis(ABC):
    name: ClassVar[Literal["items", "features"]]
    #: What to call a column.
    column_noun: ClassVar[str]

    def rows(self, data: Dataset) -> Matrix:
        """In the data's own units."""
        return data.once(self, lambda: self.measure(data))

    @abstractmethod
    def measure(self, data: Dataset) -> Matrix: ...

    @abstractmethod
    def weighted(self, rows: Matrix) -> Matrix: ...

    @abstractmethod
    def labels(self, data: Dataset) -> list[str]: ...

    @abstractmethod
    def matrix_of(self, row: Array) -> Matrix:
        """One user's values, in the form that `rows` has."""

    def column_ids(self) -> list[str]:
        """Other names than their labels by which the columns are known."""
        return []

    def may_be_negative(self, column: int) -> bool:
        return False

    def interest(self, amounts: Array) -> Array:
        """How much these amounts of each column say about someone."""
        return amounts


@dataclass(frozen=True, eq=False)
class ByItems(Basis):
    name = "items"
    column_noun = "item that anyone has bought"
    items: pl.Series
    rarity: Array
    classic: bool

    def measure(self, data: Dataset) -> Matrix:
        return _purchases(data, self.items, self.classic)

    def weighted(self, rows: Matrix) -> Matrix:
        if self.classic:
            return rows
        # Buying again says less each time, a rare item says more, and a big buyer counts no more than a small one.
        matrix = rows.copy()
        matrix.data = np.log1p(rows.data) * self.rarity[rows.indices]
        matrix.data /= np.repeat(lengths(matrix), np.diff(matrix.indptr))
        return matrix

    def labels(self, data: Dataset) -> list[str]:
        return item_names(data.items).gather(rows_of(self.items, data.items["id"])).to_list()

    def matrix_of(self, row: Array) -> Matrix:
        return sparse.csr_array(row[None])

    def column_ids(self) -> list[str]:
        return self.items.to_list()

    def interest(self, amounts: Array) -> Array:
        return np.asarray(amounts * self.rarity**0.5)


@dataclass(frozen=True, eq=False)
class ByFeatures(Basis):
    name = "features"
    column_noun = "feature"
    features: Features
    scale: list[ColumnScale]
    classic: bool

    def measure(self, data: Dataset) -> Matrix:
        return self.features.measure(data)

    def weighted(self, rows: Matrix) -> Matrix:
        return np.nan_to_num(rows) if self.classic else scaled(rows, self.scale)

    def labels(self, data: Dataset) -> list[str]:
        return self.features.columns

    def matrix_of(self, row: Array) -> Matrix:
        return row[None]

    def may_be_negative(self, column: int) -> bool:
        return self.features.columns[column] in self.features.own


def choose_basis(data: Dataset, settings: Similar) -> Basis:
    """Items where there are any, unless features are asked for. Refuses data in which no two users can be compared."""
    return data.once(("basis", repr(settings)), lambda: _chosen(data, settings))


def _chosen(data: Dataset, settings: Similar) -> Basis:
    classic = settings.weighting == "none"
    bought = data.purchases["item"].drop_nulls().unique().sort()
    basis: Basis
    if len(bought) > 1 and not settings.features:
        items = id_text(data.items["id"].gather(bought))
        rows = _purchases(data, items, classic)
        _require_activity(rows)
        basis = ByItems(items, np.log1p(rows.shape[0] / np.bincount(rows.indices, minlength=len(items))), classic)
    else:
        own = data.numeric_columns if len(data.numeric_columns) > 1 else None
        features = Features.choose(data, settings.features or own)
        if len(features.columns) < 2:
            raise NotPossible(
                "There is too little to compare users by. It takes an item_id in [events], or two numeric features."
            )
        rows = features.measure(data)
        active = rows[_require_activity(rows)]
        basis = ByFeatures(features, fit_scale(features, active, tame=True), classic)
        if not basis.weighted(active).any():
            raise NotPossible("Too little data: the users are all alike.")
    data.once(basis, lambda: rows)
    return basis


def _purchases(data: Dataset, items: pl.Series, quantities: bool) -> Matrix:
    return item_matrix(data, rows_of(data.items["id"], items), len(items), quantities=quantities)


def _require_activity(rows: Matrix) -> Array:
    if (active := has_activity(rows)).sum() < 2:
        raise NotPossible("Too little data: similar users need at least two users with some activity.")
    return active


def has_activity(rows: Matrix) -> Array:
    return np.diff(rows.indptr) > 0 if sparse.issparse(rows) else np.asarray(np.nan_to_num(rows).any(axis=1))


def lengths(matrix: Matrix) -> Array:
    return np.asarray(np.sqrt((matrix**2).sum(axis=1)))
