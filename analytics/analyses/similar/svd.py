"""The truncated SVD."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

from analytics.dataset import Array
from analytics.modelling.cores import blocks, one_thread

#: Up to this size of the matrix's short side, solving it whole is quicker than iterating.
SOLVED_WHOLE = 1200
#: From this many users on, single precision is worth what it loses of the smallest singular values.
SINGLE_PRECISION_FROM = 20_000
#: Beside the largest, a singular value or a vector this small is rounding error.
NEGLIGIBLE = 1e-7


def truncated_svd(matrix: Any, rank: int, seed: int, jobs: int = 1) -> tuple[Array, Array]:
    """The largest singular values that are not zero, and their right singular vectors as columns."""
    side = min(matrix.shape)
    with one_thread():
        if side <= SOLVED_WHOLE or rank > side // 3:
            values, directions = _whole(matrix, rank)
        else:
            values, directions = _iterated(matrix, rank, seed, jobs)
    real = values > values.max() * NEGLIGIBLE
    return values[real], np.ascontiguousarray(directions[:, real])


def _whole(matrix: Any, rank: int) -> tuple[Array, Array]:
    tall = matrix.shape[0] >= matrix.shape[1]
    gram = matrix.T @ matrix if tall else matrix @ matrix.T
    squares, vectors = np.linalg.eigh(gram.toarray() if sparse.issparse(gram) else gram)
    values, vectors = np.sqrt(np.maximum(squares[::-1][:rank], 0)), vectors[:, ::-1][:, :rank]
    return values, vectors if tall else matrix.T @ vectors / np.where(values > 0, values, 1)


def _iterated(matrix: Any, rank: int, seed: int, jobs: int) -> tuple[Array, Array]:
    """What SciPy's svds does, less the users' vectors, and with the products on two cores."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    single = matrix.shape[0] >= SINGLE_PRECISION_FROM
    dtype, tolerance, rounding = (np.float32, 1e-4, 1e-5) if single else (np.float64, 1e-12, NEGLIGIBLE**2)
    halves = [matrix[rows].astype(dtype) for rows in blocks(matrix.shape[0], matrix.shape[0] // 2 + 1)]
    with ThreadPoolExecutor(min(jobs, 2)) as pool:

        def gram(vector: Array) -> Any:
            return sum(pool.map(lambda half: half.T @ (half @ vector), halves))

        start = np.random.default_rng(seed).standard_normal(matrix.shape[1], np.float32).astype(dtype)
        squares, vectors = eigsh(LinearOperator((len(start),) * 2, gram, dtype=dtype), rank, v0=start, tol=tolerance)
    real = squares[::-1] > squares.max() * rounding
    return np.sqrt(squares[::-1] * real, dtype=float), vectors[:, ::-1].astype(float)
