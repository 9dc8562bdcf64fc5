"""Using item vectors: what comes next, which items are alike, and the word2vec text format."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TextIO

import numpy as np
import polars as pl

from analytics.dataset import Array
from analytics.modelling import neighbours
from analytics.modelling.kernels import kernel
from analytics.modelling.purchase_log import Queries

#: A context is made of at most this many of the latest lines.
CONTEXT_LINES = 300


@dataclass(frozen=True)
class Vectors:
    """An item's score is the history's mean input vector · its output vector, plus its `bias`."""

    inputs: Array
    outputs: Array
    bias: Array
    #: The weight of a step in the history, beside the one after it.
    memory: float

    @cached_property
    def known(self) -> Array:
        return np.asarray(self.inputs.any(axis=1))

    @cached_property
    def directions(self) -> Array:
        """Input and output together, as unit vectors: alike if items share neighbours or are neighbours."""
        return unit(unit(self.inputs) + unit(self.outputs))

    def context(self, queries: Queries, memory: float | None = None, of: Array | None = None) -> Array:
        vectors = self.inputs if of is None else of
        remembered = self.memory if memory is None else memory
        return _context(queries.log.item, queries.log.step, queries.start, queries.end, vectors, self.known, remembered)


@kernel
def _context(
    items: Array, steps: Array, starts: Array, ends: Array, vectors: Array, known: Array, memory: float
) -> Array:
    means = np.zeros((len(starts), vectors.shape[1]), np.float32)
    for query in range(len(starts)):
        weight, total = np.float32(1), np.float32(0)
        for line in range(ends[query] - 1, max(starts[query], ends[query] - CONTEXT_LINES) - 1, -1):
            if total and steps[line] != steps[line + 1]:
                weight *= np.float32(memory)
            if weight < 1e-3:
                break
            if known[items[line]]:
                total += weight
                for d in range(vectors.shape[1]):
                    means[query, d] += weight * vectors[items[line], d]
        means[query] /= max(total, np.float32(1))
    return means


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12), np.float32)


class Successors:
    """The best-scoring items for any context. One more coordinate turns the largest product into a cosine."""

    def __init__(self, vectors: Vectors, offered: Array, count: int, seed: int, jobs: int):
        self.items, self.count = np.flatnonzero(offered & vectors.known), count
        if len(self.items):
            targets = np.column_stack([vectors.outputs, vectors.bias])[self.items]
            targets -= targets.mean(axis=0)
            squares = (targets**2).sum(axis=1)
            padded = unit(np.column_stack([targets, np.sqrt(squares.max() - squares)]))
            trial = self._padded(vectors.inputs[self.items])
            self.index = neighbours.build(padded, count, seed, jobs, trial, recall=0.95)

    @staticmethod
    def _padded(contexts: Array) -> Array:
        return unit(np.column_stack([contexts, np.ones(len(contexts)), np.zeros(len(contexts))]))

    def best(self, contexts: Array) -> Array:
        if not len(self.items):
            return np.empty((len(contexts), 0), np.int32)
        return self.items[neighbours.search(self.index, self._padded(contexts), self.count, 1)[0]].astype(np.int32)


def similar_items(vectors: Vectors, ids: pl.Series, offered: Array, count: int, seed: int, jobs: int) -> pl.DataFrame:
    """Any item has similar ones, but only those on offer are named."""
    asked, named = np.flatnonzero(vectors.known), np.flatnonzero(vectors.known & offered)
    own_rows = np.where(offered[asked], np.searchsorted(named, asked), -1)
    index = neighbours.build(vectors.directions[named], count + 1, seed, jobs, recall=0.95)
    found = neighbours.others(index, vectors.directions[asked], own_rows, count, jobs)
    return found.select(
        item_id=ids.gather(asked).gather(found["query"]),
        position="position",
        similar_item_id=ids.gather(named).gather(found["row"]),
        similarity="similarity",
    )


def write_word2vec(ids: list[str], vectors: Array, file: TextIO) -> None:
    """The format splits at white space, so that is percent-encoded in ids, as is the percent sign."""
    file.write(f"{len(ids)} {vectors.shape[1]}\n")
    for item, vector in zip(ids, vectors, strict=True):
        word = re.sub(r"[\s%]", lambda space: "".join(f"%{byte:02X}" for byte in space[0].encode()), item)
        file.write(f"{word} {' '.join(f'{value:.6g}' for value in vector)}\n")
