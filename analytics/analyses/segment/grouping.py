"""The two ways of giving a user a label: by the nearest centre, or by the nearest leaf of a tree."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from analytics.analyses.segment import Segment, hierarchy, kmeans
from analytics.analyses.segment.count import MOST, choose_count
from analytics.dataset import Array, Dataset
from analytics.errors import NotPossible
from analytics.ids import id_text

COUNTED_ON_USERS = 5000


@dataclass(frozen=True, eq=False)
class Centres:
    centres: Array

    @classmethod
    def fit(cls, points: Array, data: Dataset, settings: Segment, gradual: bool) -> Self:
        count = settings.count
        if count is None:
            some = points[np.argsort(data.user_hashes, kind="stable")[:COUNTED_ON_USERS]]

            def labels_for(count: int) -> Array:
                return kmeans.nearest(some, kmeans.centres(some, count, data.seed, data.jobs, [(None, 6)]))

            most = kmeans.distinct_rows(some, MOST)
            count = choose_count(some, labels_for, most, data.seed, gradual=gradual) if most > 1 else 2
        return cls(kmeans.centres(points, count, data.seed, data.jobs))

    @property
    def count(self) -> int:
        return len(self.centres)

    @property
    def is_empty(self) -> bool:
        return False

    def labels(self, points: Array, jobs: int) -> Array:
        return kmeans.nearest(points, self.centres)

    def without(self, user_ids: set[str]) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class Leaves:
    """The users that a tree was grown on: their points, their labels and their ids."""

    leaves: Array
    leaf_labels: Array
    leaf_users: list[str]
    #: Between each label and the next, and between each leaf and the next.
    cut_heights: list[float]
    heights: Array
    built_on: str
    divisive_coefficient: float | None = None

    @classmethod
    def fit(cls, points: Array, data: Dataset, settings: Segment, gradual: bool) -> Self:
        tree = hierarchy.grow(points, settings.method, data.user_hashes)
        leaves, most = points[tree.users], int((tree.heights > 0).sum()) + 1
        if most < max(settings.count or 2, 2):
            raise NotPossible("Too few of the sampled users differ for a tree. Use --method kmeans.")
        count = settings.count
        if count is None:
            drawn = np.repeat(np.arange(len(leaves)), tree.weights.astype(int))
            count = choose_count(leaves[drawn], lambda n: tree.labels(n)[drawn], most, data.seed, gradual=gradual)
        coefficient = None
        if settings.method == "diana":
            from analytics.analyses.segment.diana import divisive_coefficient

            coefficient = divisive_coefficient(tree.order, tree.heights, tree.weights)
        users, cuts = id_text(data.users["id"].gather(tree.users)).to_list(), tree.heights[tree.cuts(count)].tolist()
        return cls(leaves, tree.labels(count), users, cuts, tree.heights, tree.built_on, coefficient)

    @property
    def count(self) -> int:
        return len(self.cut_heights) + 1

    @property
    def is_empty(self) -> bool:
        """Everyone that it was grown on may have been forgotten since."""
        return not self.leaf_users

    def labels(self, points: Array, jobs: int) -> Array:
        return hierarchy.place(points, self.leaves, self.leaf_labels, jobs)

    def without(self, user_ids: set[str]) -> Self:
        keep = np.array([user not in user_ids for user in self.leaf_users], bool)
        users = [user for user in self.leaf_users if user not in user_ids]
        return replace(self, leaves=self.leaves[keep], leaf_labels=self.leaf_labels[keep], leaf_users=users)
