"""One-off questions: who is like this user, like this newcomer, or like this list."""

from collections.abc import Iterable, Mapping
from math import isfinite
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from analytics.analyses.similar import svd
from analytics.config.settings import Similar
from analytics.dataset import Array, Dataset, id_text, rows_of
from analytics.errors import AnalyticsError, suggest
from analytics.modelling import neighbours
from analytics.wording import counted

SHOWN = 5
#: A lookalike is judged by this many of the list's members, the nearest, since a list may hold several kinds.
NEAREST_MEMBERS = 5


class Space:
    """Everyone who has a place, with the raw rows that explain it."""

    def __init__(self, data: Dataset, settings: Similar):
        self.data, self.count = data, settings.count
        self.state = svd.fit_space(data, settings)
        self.raw = svd.raw_rows(self.state, data)
        self.users, self.vectors = svd.place(self.state, self.raw)
        self.labels = svd.column_labels(self.state, data)

    def find(self, ids: Iterable[Any]) -> pl.Series:
        """The row of each id among the users, however its type is spelt; null if there is none."""
        typed = pl.Series([each.hex() if isinstance(each, bytes) else str(each) for each in ids], dtype=pl.String)
        known = id_text(self.data.users["id"])
        plain = typed.str.to_lowercase().str.replace(r"^0x|\.0+$", "")
        rows = [rows_of(spelling, known) for spelling in (typed, plain, plain.str.replace_all(r"(.)-", "$1"))]
        return pl.select(pl.coalesce(rows)).to_series()

    def row(self, user: int) -> Array:
        row: Array = self.raw[[user]].toarray()[0] if sparse.issparse(self.raw) else self.raw[user]
        return np.nan_to_num(row)

    def cosines(self, vector: Array) -> Array:
        return np.asarray(1 - np.square(self.vectors - vector, dtype=np.float64).sum(axis=1) / 2)

    def answer(self, scores: Array, profile: Array, excluded: Array) -> dict[str, Any]:
        ranked = np.argsort(-scores, kind="stable")
        best = ranked[~np.isin(self.users[ranked], excluded)][: self.count]
        similar, having, totals = [], np.zeros(len(profile), int), np.zeros(len(profile))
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
        lacks = [
            {
                "name": self.labels[column],
                "neighbours": int(having[column]),
                "mean": totals[column] / having[column],
            }
            for column in self._top(np.where(profile > 0, 0, totals if "features" in self.state else having))
        ]
        return {"similar": similar, "lacks": lacks}

    def _top(self, amounts: Array) -> Array:
        present = np.flatnonzero(amounts > 0)
        telling = amounts[present] * (self.state["rarity"][present] ** 0.5 if "rarity" in self.state else 1)
        return present[np.argsort(-telling, kind="stable")[:SHOWN]]


def similar_to(data: Dataset, settings: Similar, user: Any) -> dict[str, Any]:
    space = Space(data, settings)
    row = space.find([user]).item()
    if row is None:
        raise AnalyticsError(f"There is no user with the id {user!r}. Check it against the [users] query.")
    asked = {"user_id": data.users["id"][row]}
    if row not in space.users:
        return asked | {"similar": [], "lacks": [], "warnings": [f"User {user} has no activity to compare."]}
    vector = space.vectors[np.searchsorted(space.users, row)]
    return asked | space.answer(space.cosines(vector), space.row(row), np.array([row]))


def similar_like(data: Dataset, settings: Similar, profile: Mapping[str, float]) -> dict[str, Any]:
    space = Space(data, settings)
    columns = {label.lower(): column for column, label in enumerate(space.labels)}
    columns |= {item: column for column, item in enumerate(space.state.get("items", ()))}
    row = np.zeros(len(space.labels))
    for name, value in profile.items():
        column = columns.get(str(name), columns.get(str(name).lower()))
        if column is None:
            kind = "item that anyone has bought" if "items" in space.state else "feature"
            raise AnalyticsError(f"'{name}' is no {kind}. {suggest(str(name), space.labels)}")
        signed = "features" in space.state and space.labels[column] in space.state["features"]["own"]
        if not isinstance(value, int | float | np.number) or not isfinite(value) or (value < 0 and not signed):
            raise AnalyticsError(
                f"The value of '{name}' must be a number{'' if signed else ' of 0 or more'}, not {value!r}."
            )
        row[column] = value
    placed, vectors = svd.place(space.state, sparse.csr_array(row[None]) if "items" in space.state else row[None])
    if not len(placed):
        raise AnalyticsError("That profile has nothing to compare. Give at least one value that is not 0.")
    return space.answer(space.cosines(vectors[0]), row, np.array([]))


def lookalikes(data: Dataset, settings: Similar, audience: Iterable[Any]) -> dict[str, Any]:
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
