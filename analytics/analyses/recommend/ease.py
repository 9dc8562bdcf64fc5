"""EASE (Steck 2019, "Embarrassingly Shallow Autoencoders"): each item regressed on all the others."""

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from analytics.modelling.cores import one_thread
from analytics.modelling.links import Links
from analytics.modelling.purchase_log import Log

#: The solution is dense, so it covers only this many items, the most popular lately.
CATALOGUE = 3000
LINKS_AN_ITEM = 300
HALF_LIFE = 1.0
#: The ridge penalty, as a multiple of the root of an average item's weight in the data.
PENALTY = 36.0


def ease(log: Log) -> Links:
    weights = log.remembered(HALF_LIFE)
    popularity = np.bincount(log.item, weights, log.items)
    kept = np.sort(np.argsort(-popularity, kind="stable")[: min(CATALOGUE, np.count_nonzero(popularity))])
    column = np.full(log.items, -1)
    column[kept] = np.arange(len(kept))
    lines = column[log.item] >= 0
    matrix = csr_array((weights[lines], (log.user[lines], column[log.item[lines]])), (log.users, len(kept)), np.float32)
    matrix.data = np.sqrt(np.minimum(matrix.data, 1 + np.log1p(matrix.data) / 2))

    gram = (matrix.T.tocsr() @ matrix).toarray()
    gram.flat[:: len(kept) + 1] += PENALTY * np.sqrt(gram.diagonal().mean())
    with one_thread():
        upper = lapack.spotri(lapack.spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0]
    solution = (upper + upper.T) / -upper.diagonal()
    np.fill_diagonal(solution, 0)

    width = min(LINKS_AN_ITEM, len(kept))
    largest = np.sort(np.argpartition(-np.abs(solution), width - 1, axis=1)[:, :width], axis=1)
    starts = np.concatenate([[0], np.cumsum((column >= 0) * width)])
    return Links(starts, kept[largest].ravel().astype(np.int32), np.take_along_axis(solution, largest, axis=1).ravel())
