"""Sparse item-to-item weights, and the scores that they give a history."""

from typing import NamedTuple

import numpy as np

from analytics.dataset import Array
from analytics.modelling.kernels import kernel


class Links(NamedTuple):
    """Item i leads to `items[starts[i]:starts[i + 1]]`, with `weights`. Histories have the same form."""

    starts: Array
    items: Array
    weights: Array


@kernel
def strongest(touched: Array, scores: Array, count: int) -> Array:
    """Up to `count` of the touched items with the highest scores above zero, in no order."""
    values = scores[touched]
    if len(touched) <= count:
        return touched[values > 0]
    bar = max(np.partition(values, len(values) - count)[len(values) - count], 0)
    above = touched[values > bar]
    return np.concatenate((above, touched[values == bar][: count - len(above)])) if bar > 0 else above


@kernel
def spread(history: Links, query: int, links: Links, scores: Array, touched: Array) -> int:
    """Add one history's scores into zeroed `scores`. Lists the items that it touched, and gives their number."""
    found = 0
    for row in range(history.starts[query], history.starts[query + 1]):
        source, weight = history.items[row], history.weights[row]
        if weight > 0:
            for link in range(links.starts[source], links.starts[source + 1]):
                item = links.items[link]
                touched[found] = item
                found += scores[item] == 0
                total = scores[item] + weight * links.weights[link]
                scores[item] = total if total != 0 else 1e-30
    return found


@kernel
def best_items(history: Links, links: Links, offered: Array, repeats: bool, count: int) -> Array:
    """For each history its `count` highest-scoring items that may be offered, padded with -1."""
    best = np.full((len(history.starts) - 1, count), -1, np.int32)
    scores, touched = np.zeros(len(offered), np.float32), np.empty(len(offered) + 1, np.int32)
    for query in range(len(best)):
        items = touched[: spread(history, query, links, scores, touched)]
        if not repeats:
            scores[history.items[history.starts[query] : history.starts[query + 1]]] = 0
        chosen = strongest(items[offered[items]], scores, count)
        best[query, : len(chosen)] = chosen
        scores[items] = 0
    return best


@kernel
def scores_at(history: Links, links: Links, starts: Array, items: Array) -> Array:
    """The score of each of `items`, which belong to the histories as `starts` says."""
    found = np.empty(len(items), np.float32)
    scores, touched = np.zeros(len(links.starts) - 1, np.float32), np.empty(len(links.starts), np.int32)
    for query in range(len(starts) - 1):
        reached = spread(history, query, links, scores, touched)
        for row in range(starts[query], starts[query + 1]):
            found[row] = scores[items[row]]
        scores[touched[:reached]] = 0
    return found


@kernel
def causes(history: Links, links: Links, starts: Array, items: Array) -> Array:
    """For each of `items`, the other item in the history that adds most to its score, or -1."""
    cause, largest = np.full(len(items), -1, np.int32), np.zeros(len(items), np.float32)
    place = np.full(len(links.starts) - 1, -1)
    for query in range(len(starts) - 1):
        place[items[starts[query] : starts[query + 1]]] = np.arange(starts[query], starts[query + 1])
        for row in range(history.starts[query], history.starts[query + 1]):
            source, weight = history.items[row], history.weights[row]
            for link in range(links.starts[source], links.starts[source + 1] if weight > 0 else 0):
                at = place[links.items[link]]
                if at >= 0 and links.items[link] != source and weight * links.weights[link] > largest[at]:
                    cause[at], largest[at] = source, weight * links.weights[link]
        place[items[starts[query] : starts[query + 1]]] = -1
    return cause
