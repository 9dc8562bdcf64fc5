"""One-off questions: who is like this user, like this newcomer, or like this list."""

from collections.abc import Iterable, Mapping
from math import isfinite
from typing import Any, NotRequired, TypedDict

import numpy as np
import polars as pl
from scipy import sparse

from analytics.analyses.similar import Similar
from analytics.analyses.similar.similar_users import SimilarModel
from analytics.dataset import Array, Dataset
from analytics.errors import AnalyticsError, suggest
from analytics.ids import is_among, kind_of, rows_of, typed_ids
from analytics.modelling import neighbours
from analytics.wording import counted

SHOWN = 5
#: A lookalike is judged by this many of the list's members, the nearest, since a list may hold several kinds.
NEAREST_MEMBERS = 5


class Neighbour(TypedDict):
    user_id: Any
    similarity: float
    shared: list[str]


class Lack(TypedDict):
    """Something that so many of the `neighbours` have, and the one asked about has not."""

    name: str
    neighbours: int
    mean: float


class Answer(TypedDict):
    user_id: NotRequired[Any]
    #: How many of a list's members could be compared.
    audience: NotRequired[int]
    similar: list[Neighbour]
    lacks: NotRequired[list[Lack]]
    warnings: NotRequired[list[str]]


class Space:
    """Everyone who has a place, with the raw rows that explain it."""

    def __init__(self, data: Dataset, settings: Similar):
        self.data, self.count = data, settings.count
        self.model = SimilarModel.fit(data, settings)
        self.basis = self.model.basis
        self.raw, self.labels = self.basis.rows(data), self.basis.labels(data)
        self.users, self.vectors = self.model.place_users(data)

    def find(self, given: Iterable[Any]) -> pl.Series:
        """The row of each id among the users; null if there is none."""
        ids = self.data.users["id"]
        return rows_of(typed_ids(given, kind_of(ids), lambda some: ids.filter(is_among(ids, some))), ids)

    def row(self, user: int) -> Array:
        row: Array = self.raw[[user]].toarray()[0] if sparse.issparse(self.raw) else self.raw[user]
        return np.nan_to_num(row)

    def cosines(self, vector: Array) -> Array:
        return np.asarray(1 - np.square(self.vectors - vector, dtype=np.float64).sum(axis=1) / 2)

    def answer(self, scores: Array, profile: Array, excluded: Array) -> Answer:
        ranked = np.argsort(-scores, kind="stable")
        best = ranked[~np.isin(self.users[ranked], excluded)][: self.count]
        similar: list[Neighbour] = []
        having, totals = np.zeros(len(profile), int), np.zeros(len(profile))
        for place in best:
            row = self.row(self.users[place])
            having, totals = having + (row > 0), totals + row
            similar.append(
                {
                    "user_id": self.data.users["id"][int(self.users[place])],
                    "similarity": round(float(scores[place]), 6),
                    "shared": [self.labels[column] for column in self._top(np.minimum(row, profile))],
                }
            )
        lacks: list[Lack] = [
            {
                "name": self.labels[column],
                "neighbours": int(having[column]),
                "mean": totals[column] / having[column],
            }
            for column in self._top(np.where(profile > 0, 0, totals if self.basis.name == "features" else having))
        ]
        return {"similar": similar, "lacks": lacks}

    def _top(self, amounts: Array) -> Array:
        present = np.flatnonzero(amounts > 0)
        telling = self.basis.interest(amounts)[present]
        return present[np.argsort(-telling, kind="stable")[:SHOWN]]


def similar_to(data: Dataset, settings: Similar, user: Any) -> Answer:
    space = Space(data, settings)
    row = space.find([user]).item()
    if row is None:
        raise AnalyticsError(f"There is no user with the id {user!r}. Check it against the [users] query.")
    asked = data.users["id"][row]
    if row not in space.users:
        return {"user_id": asked, "similar": [], "lacks": [], "warnings": [f"User {user} has no activity to compare."]}
    vector = space.vectors[np.searchsorted(space.users, row)]
    return {"user_id": asked, **space.answer(space.cosines(vector), space.row(row), np.array([row]))}


def similar_like(data: Dataset, settings: Similar, profile: Mapping[str, float]) -> Answer:
    space = Space(data, settings)
    columns = {label.lower(): column for column, label in enumerate(space.labels)}
    columns |= {item: column for column, item in enumerate(space.basis.column_ids())}
    row = np.zeros(len(space.labels))
    for name, value in profile.items():
        column = columns.get(str(name), columns.get(str(name).lower()))
        if column is None:
            raise AnalyticsError(f"'{name}' is no {space.basis.column_noun}. {suggest(str(name), space.labels)}")
        signed = space.basis.may_be_negative(column)
        if not isinstance(value, int | float | np.number) or not isfinite(value) or (value < 0 and not signed):
            raise AnalyticsError(
                f"The value of '{name}' must be a number{'' if signed else ' of 0 or more'}, not {value!r}."
            )
        row[column] = value
    placed, vectors = space.model.place(space.basis.matrix_of(row))
    if not len(placed):
        raise AnalyticsError("That profile has nothing to compare. Give at least one value that is not 0.")
    return space.answer(space.cosines(vectors[0]), row, np.array([]))


def lookalikes(data: Dataset, settings: Similar, audience: Iterable[Any]) -> Answer:
    ids = list(dict.fromkeys(audience))
    if not ids:
        raise AnalyticsError("The audience is empty. List user ids, one a line.")
    space = Space(data, settings)
    rows = space.find(ids)
    unknown = [ids[place] for place in rows.is_null().arg_true()]
    members = rows.drop_nulls().unique().sort().to_numpy()
    vectors = space.vectors[np.isin(space.users, members)]
    if not len(vectors):
        raise AnalyticsError(
            f"Nobody in the audience, such as {ids[0]!r}, is a user with any activity. List user ids, one a line."
        )
    index = neighbours.build(vectors, NEAREST_MEMBERS, data.seed, data.jobs)
    scores = neighbours.search(index, space.vectors, NEAREST_MEMBERS, data.jobs)[1].mean(axis=1)
    usual = np.nan_to_num(space.raw[members].mean(axis=0))
    warnings = [f"Left out {counted(len(unknown), 'id')} of no known user, such as {unknown[0]!r}."] if unknown else []
    return {
        "audience": len(vectors),
        "similar": space.answer(scores, usual, members)["similar"],
        "warnings": warnings,
    }
