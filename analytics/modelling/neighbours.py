"""Nearest neighbours by cosine, without an n × n matrix.

Vectors are sorted into cells, and a query looks only in the cells that point nearly as much its way as the
best one does. How nearly is measured on the data itself, so that the search finds `RECALL` of the true
neighbours whether or not the data has structure. Small data is one cell, and the search is exact.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from analytics.dataset import Array
from analytics.modelling.cores import blocks, one_thread, parallel_map
from analytics.modelling.kernels import kernel, vector_kernel

RECALL = 0.992
EXACT_UP_TO = 15_000
TRIAL_QUERIES = 600
QUERIES_A_TASK, QUERIES_A_PRODUCT, VECTORS_A_PRODUCT = 8192, 256, 512
#: More than a float32 dot product of unit vectors can be off by.
ROUNDING = 2e-5


@dataclass(frozen=True)
class Index:
    """Cell c holds `vectors[starts[c]:starts[c + 1]]`; `rows` are their places in what was indexed."""

    vectors: Array
    rows: Array
    starts: Array
    centres: Array
    margin: float = np.inf


def build(
    vectors: Array, count: int, seed: int, jobs: int, queries: Array | None = None, recall: float = RECALL
) -> Index:
    """An index of float32 unit vectors, for finding up to `count` neighbours of themselves or of such `queries`."""
    # Of many equal vectors only the first few can ever be anyone's nearest.
    fingerprint = pl.DataFrame(vectors, orient="row").hash_rows().to_frame("vector")
    rows = np.flatnonzero(fingerprint.select(pl.int_range(pl.len()).over("vector") < count).to_series().to_numpy())
    if len(rows) <= EXACT_UP_TO:
        return Index(vectors[rows], rows, np.array([0, len(rows)]), vectors[:1])

    random = np.random.default_rng(seed)
    cells = round(2 * np.sqrt(len(rows)))
    centres = _centres(vectors[random.choice(rows, min(30 * cells, len(rows)), replace=False)], cells, jobs)
    cell_of = _nearest_cell(vectors, centres, jobs)
    rows = rows[np.argsort(cell_of[rows], kind="stable")]
    index = Index(vectors[rows], rows, np.searchsorted(cell_of[rows], np.arange(cells + 1)), centres)

    trial = random.choice(vectors if queries is None else queries, TRIAL_QUERIES, replace=False)
    true_neighbours, _ = search(index, trial, count, jobs)
    with one_thread():
        closeness = trial @ centres.T
    shortfall = closeness.max(axis=1, keepdims=True) - np.take_along_axis(closeness, cell_of[true_neighbours], axis=1)
    return replace(index, margin=float(np.quantile(shortfall, recall)) + ROUNDING)


def _centres(sample: Array, cells: int, jobs: int) -> Array:
    from scipy.sparse import csr_array

    centres = sample[:cells]
    for _ in range(4):
        members = (
            np.ones(len(sample), np.float32),
            (_nearest_cell(sample, centres, jobs), np.arange(len(sample))),
        )
        sums = csr_array(members, (cells, len(sample))) @ sample
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = np.where(lengths > 0, sums / np.maximum(lengths, 1e-30), centres)
    return centres


def _nearest_cell(vectors: Array, centres: Array, jobs: int) -> Array:
    def nearest(block: slice) -> Array:
        return np.asarray((vectors[block] @ centres.T).argmax(axis=1))

    return np.concatenate(parallel_map(nearest, blocks(len(vectors), 1024), jobs))


def search(index: Index, queries: Array, count: int, jobs: int) -> tuple[Array, Array]:
    """For each query the rows of its nearest vectors, best first, and their cosines. Ties go to the lower row."""
    count = min(count, len(index.rows))
    rows, cosines = np.full((len(queries), count), -1), np.full((len(queries), count), -np.inf)
    if not rows.size:
        return rows, cosines
    # Queries of one cell look in much the same places, which makes for large matrix products.
    by_cell = np.argsort(_nearest_cell(queries, index.centres, jobs), kind="stable")

    def answer(block: slice) -> None:
        chosen = by_cell[block]
        some = queries[chosen]
        closeness = index.centres @ some.T
        best = closeness.max(axis=0)
        found, alike = rows[chosen], cosines[chosen]
        # The best cell goes first, to set a bar that little elsewhere will clear.
        near, own = closeness >= best - index.margin, closeness == best
        for looks_in in (own, near & ~own):
            _scan(some, looks_in, index.vectors, index.rows, index.starts, found, alike)
        if (short := found[:, -1] < 0).any():
            _scan(some, ~near & short, index.vectors, index.rows, index.starts, found, alike)
        rows[chosen], cosines[chosen] = found, alike

    parallel_map(answer, blocks(len(queries), min(QUERIES_A_TASK, len(queries) // jobs + 1)), jobs)
    return rows, cosines


def others(index: Index, queries: Array, own_rows: Array, count: int, jobs: int) -> pl.DataFrame:
    """`query`, `position`, `row` and `similarity` of each query's neighbours, leaving out the query itself."""
    rows, cosines = search(index, queries, count + 1, jobs)
    keep = rows != own_rows[:, None]
    positions = keep.cumsum(axis=1)
    keep &= positions <= count
    return pl.DataFrame(
        {
            "query": np.nonzero(keep)[0],
            "position": positions[keep],
            "row": rows[keep],
            "similarity": cosines[keep].clip(-1, 1).round(6),
        }
    )


@kernel
def _scan(
    queries: Array, looks_in: Array, vectors: Array, rows: Array, starts: Array, found: Array, cosines: Array
) -> None:
    for cell in range(len(starts) - 1):
        visitors = np.flatnonzero(looks_in[cell])
        for first in range(0, len(visitors), QUERIES_A_PRODUCT):
            asking = visitors[first : first + QUERIES_A_PRODUCT]
            some = queries[asking]
            for start in range(starts[cell], starts[cell + 1], VECTORS_A_PRODUCT):
                rough = some @ vectors[start : min(start + VECTORS_A_PRODUCT, starts[cell + 1])].T
                for i in range(len(asking)):
                    query, line = asking[i], rough[i]
                    bar = np.float32(cosines[query, -1] - ROUNDING)
                    hopeful = 0
                    for j in range(len(line)):  # Without a branch, this loop is vectorised.
                        hopeful += line[j] >= bar
                    for j in range(len(line) if hopeful else 0):
                        if line[j] >= bar:
                            _offer(
                                found[query],
                                cosines[query],
                                rows[start + j],
                                _cosine(some[i], vectors[start + j]),
                            )
                            bar = np.float32(cosines[query, -1] - ROUNDING)


@vector_kernel
def _cosine(first: Array, second: Array) -> float:
    """From the distance, which stays exact for close vectors and does not depend on how BLAS rounds."""
    squared = 0.0
    for i in range(len(first)):
        squared += np.float64(first[i] - second[i]) ** 2
    return 1 - squared / 2


@kernel
def _offer(found: Array, cosines: Array, row: int, cosine: float) -> None:
    place = len(found)
    while place and (cosine > cosines[place - 1] or (cosine == cosines[place - 1] and row < found[place - 1])):
        place -= 1
        if place + 1 < len(found):
            found[place + 1], cosines[place + 1] = found[place], cosines[place]
    if place < len(found):
        found[place], cosines[place] = row, cosine
