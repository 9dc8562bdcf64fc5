"""Placing users in the space of a truncated SVD."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any
from uuid import uuid4

import numpy as np
import polars as pl
from scipy import sparse

from analytics.config.settings import Similar
from analytics.dataset import Array, Dataset, State, id_text, rows_of
from analytics.errors import AnalyticsError, NotPossible
from analytics.modelling import features
from analytics.modelling.cores import blocks, one_thread

DEFAULT_RANK = 64
#: Up to this size of the matrix's short side, solving it whole is quicker than iterating.
SOLVED_WHOLE = 1200
#: From this many users on, the iteration is worth spreading over cores.
SPLIT_FROM = 20_000
#: Beside the largest, a singular value or a vector this small is rounding error.
NEGLIGIBLE = 1e-7


def fit_space(data: Dataset, settings: Similar) -> State:
    """The matrix's columns and weights, and the `projection` that takes one of its rows into the space."""
    classic = settings.weighting == "none"
    bought = data.purchases["item"].drop_nulls().unique().sort()
    state: State = {"classic": classic, "fit": uuid4().hex}
    if len(bought) > 1 and not settings.features:
        state["items"] = id_text(data.items["id"].gather(bought))
        raw = raw_rows(state, data)
        state["rarity"] = np.log1p(raw.shape[0] / np.bincount(raw.indices, minlength=len(bought)))
    else:
        chosen = features.choose(
            data, settings.features or (data.numeric_columns if len(data.numeric_columns) > 1 else None)
        )
        if len(features.column_names(chosen)) < 2:
            raise NotPossible(
                "There is too little to compare users by. It takes an item_id in [events], or two numeric features."
            )
        state["features"] = chosen
        raw = raw_rows(state, data)
        state["scale"] = (
            features.fit_scale(chosen, raw[has_activity(raw)], tame=True) if has_activity(raw).any() else []
        )
    active = has_activity(raw)
    if active.sum() < 2:
        raise NotPossible("Too little data: similar users need at least two users with some activity.")

    matrix = weighted(state, raw if active.all() else raw[active])
    if settings.rank and settings.rank > min(raw.shape):
        raise AnalyticsError(f"--rank {settings.rank} is more than this data has. Its full rank is {min(raw.shape)}.")
    values, directions = truncated_svd(matrix, min(settings.rank or DEFAULT_RANK, *matrix.shape), data.seed, data.jobs)
    if not len(values):
        raise NotPossible("Too little data: the users are all alike.")
    return state | {"projection": directions / values if classic else directions}


def raw_rows(state: State, data: Dataset) -> Any:
    if "features" in state:
        return features.measure(state["features"], data)

    def matrix() -> Any:
        columns = rows_of(data.items["id"], state["items"])
        return features.item_matrix(data, columns, len(state["items"]), quantities=state["classic"])

    return data.once(("item matrix", state["fit"]), matrix)


def has_activity(raw: Any) -> Array:
    return np.diff(raw.indptr) > 0 if sparse.issparse(raw) else np.asarray(np.nan_to_num(raw).any(axis=1))


def weighted(state: State, raw: Any) -> Any:
    if state["classic"]:
        return raw if sparse.issparse(raw) else np.nan_to_num(raw)
    if "features" in state:
        return features.scaled(raw, state["scale"])
    # Buying again says less each time, a rare item says more, and a big buyer counts no more than a small one.
    matrix = raw.copy()
    matrix.data = np.log1p(raw.data) * state["rarity"][raw.indices]
    matrix.data /= np.repeat(_lengths(matrix), np.diff(matrix.indptr))
    return matrix


def _lengths(matrix: Any) -> Array:
    return np.asarray(np.sqrt((matrix**2).sum(axis=1)))


def truncated_svd(matrix: Any, rank: int, seed: int, jobs: int = 1) -> tuple[Array, Array]:
    """The largest singular values that are not zero, and their right singular vectors as columns."""
    side = min(matrix.shape)
    with one_thread():
        if side <= SOLVED_WHOLE or rank > side // 3:
            tall = matrix.shape[0] >= matrix.shape[1]
            gram = matrix.T @ matrix if tall else matrix @ matrix.T
            squares, vectors = np.linalg.eigh(gram.toarray() if sparse.issparse(gram) else gram)
            values, vectors = np.sqrt(np.maximum(squares[::-1][:rank], 0)), vectors[:, ::-1][:, :rank]
            directions = vectors if tall else matrix.T @ vectors / np.where(values > 0, values, 1)
        else:
            values, directions = _iterated_svd(matrix, rank, seed, jobs)
    real = values > values.max() * NEGLIGIBLE
    return values[real], np.ascontiguousarray(directions[:, real])


def _iterated_svd(matrix: Any, rank: int, seed: int, jobs: int) -> tuple[Array, Array]:
    from scipy.sparse.linalg import LinearOperator, eigsh, svds

    if matrix.shape[0] < SPLIT_FROM:
        _, values, rows = svds(matrix, rank, tol=1e-6, rng=seed, return_singular_vectors="vh")
        return values[::-1], rows[::-1].T
    # This is what svds does inside, less the users' vectors, and with the products on two cores.
    halves = [matrix[rows].astype(np.float32) for rows in blocks(matrix.shape[0], matrix.shape[0] // 2 + 1)]
    with ThreadPoolExecutor(min(jobs, 2)) as pool:

        def gram(vector: Array) -> Any:
            return sum(pool.map(lambda half: half.T @ (half @ vector), halves))

        start = np.random.default_rng(seed).standard_normal(matrix.shape[1], np.float32)
        squares, vectors = eigsh(LinearOperator((len(start),) * 2, gram, dtype=np.float32), rank, v0=start, tol=1e-4)
    real = squares[::-1] > squares.max() * 1e-5  # Single precision's own rounding.
    return np.sqrt(squares[::-1] * real, dtype=float), vectors[:, ::-1].astype(float)


def place(state: State, raw: Any) -> tuple[Array, Array]:
    """Which rows have a place in the space, and their unit vectors."""
    active = np.flatnonzero(has_activity(raw))
    matrix = weighted(state, raw if len(active) == raw.shape[0] else raw[active])
    with one_thread():
        vectors = matrix @ state["projection"]
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    # What lies outside the kept dimensions has no direction within them.
    smallest_gain = np.linalg.norm(state["projection"], axis=0).min()
    placed = lengths > 10 * NEGLIGIBLE * smallest_gain * _lengths(matrix)
    vectors /= np.where(placed, lengths, 1)[:, None]
    return active[placed], vectors.astype(np.float32)[placed]


def column_labels(state: State, data: Dataset) -> list[str]:
    if "features" in state:
        return features.column_names(state["features"])
    names: pl.Series = features.item_names(data.items).gather(rows_of(state["items"], data.items["id"]))
    return names.to_list()
