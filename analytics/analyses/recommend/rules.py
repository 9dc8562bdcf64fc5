"""Sequential rules: which items follow, or stand near, each item. Recent lines count for more."""

import numpy as np

from analytics.dataset import Array
from analytics.modelling.kernels import kernel
from analytics.modelling.links import Links, strongest
from analytics.modelling.purchase_log import Log

LINKS_AN_ITEM = 100
#: In paces. What follows what changes with the season; what goes together hardly does.
FOLLOWING_HALF_LIFE, NEARBY_HALF_LIFE = 1.5, 6.0
#: An item is described well enough by this many of its lines.
MOST_LINES = 5000


def following(log: Log, steps: int) -> Links:
    """The chance of each item within the next few steps, the nearer counting more."""
    weights = log.remembered(FOLLOWING_HALF_LIFE)
    counts = np.bincount(log.item, weights, log.items)
    return _count(log, weights, (1, steps), 60 if log.baskets else 2 * steps, 1 / (counts + 1), np.ones(log.items))


def nearby(log: Log) -> Links:
    """How much more two items occur close together, in either order, than their popularity explains."""
    weights = log.remembered(NEARBY_HALF_LIFE)
    counts = np.bincount(log.item, weights, log.items)
    reach = (0, 0) if log.baskets else (-10, 10)
    return _count(log, weights, reach, 40 if log.baskets else 10, (counts + 1) ** -0.6, (counts + 1) ** -0.4)


def _count(log: Log, weights: Array, steps: tuple[int, int], lines: int, from_scale: Array, to_scale: Array) -> Links:
    sizes = np.diff(log.step_starts)
    # A pair says less in a large basket.
    weights = weights / np.sqrt(np.repeat(sizes, sizes))
    after_step = np.repeat(log.step_starts[1:], sizes)
    occurrences = (log.lines_by_item, np.concatenate([[0], np.cumsum(log.counts)]))
    text = (log.user, log.item, log.step, weights, after_step)
    return Links(*_pairs(text, occurrences, steps, lines, from_scale, to_scale))


@kernel
def _pairs(
    text: tuple[Array, Array, Array, Array, Array],
    occurrences: tuple[Array, Array],
    reach: tuple[int, int],
    most_lines: int,
    from_scale: Array,
    to_scale: Array,
) -> tuple[Array, Array, Array]:
    """One item at a time, so that memory follows what is kept and not the number of pairs."""
    (users, items, steps, weights, after_step), (lines, first_line) = text, occurrences
    size = len(from_scale)
    room = np.minimum(np.diff(first_line) * 2 * most_lines, LINKS_AN_ITEM).sum()
    starts, targets, strengths = np.zeros(size + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    scores, touched = np.zeros(size, np.float32), np.empty(size + 1, np.int32)
    for source in range(size):
        found = 0
        stride = 1 + (first_line[source + 1] - first_line[source]) // MOST_LINES
        for line in lines[first_line[source] : first_line[source + 1] : stride]:
            first, last = line - most_lines, line + most_lines + 1
            if reach[0] > 0:
                first, last = after_step[line], after_step[line] + most_lines
            for other in range(max(first, 0), min(last, len(items))):
                apart = steps[other] - steps[line]
                if users[other] == users[line] and reach[0] <= apart <= reach[1] and other != line:
                    touched[found] = items[other]
                    found += scores[items[other]] == 0
                    scores[items[other]] += max(weights[other] * to_scale[items[other]] / max(abs(apart), 1), 1e-30)
        kept = strongest(touched[:found], scores, LINKS_AN_ITEM)
        starts[source + 1] = starts[source] + len(kept)
        targets[starts[source] : starts[source + 1]] = kept
        strengths[starts[source] : starts[source + 1]] = scores[kept] * from_scale[source] * stride
        scores[touched[:found]] = 0
    return starts, targets[: starts[-1]], strengths[: starts[-1]]
