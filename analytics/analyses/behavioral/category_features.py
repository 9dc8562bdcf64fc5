"""What a buyer's history says about one category, order by order.

A series is a buyer and a category. It has a cell for each of the buyer's orders, which holds what was known
once that order was placed. Every model of the next order reads these cells, with the same weights for all
categories, so that rare ones learn from common ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from analytics.analyses.behavioral.baskets import WINDOW, Baskets, offsets, runs
from analytics.dataset import Array
from analytics.modelling.kernels import kernel

#: The baseline: an order weighs this much less than the next, and everyone's rate counts as so many orders.
DECAY, PRIOR_ORDERS = 0.9, 2.0
FAST_DECAY = 0.65
#: Every buyer has a series for the commonest categories, and for some others that they have bought.
COMMON, OWN = 50, 50
#: All are positive, so that the network can take their logarithms. Stored models rely on new ones going last.
FEATURES = (
    "odds by decayed frequency",
    "odds by recent frequency",
    "odds by plain frequency",
    "everyone's odds",
    "lines in this order",
    "lines in the order before",
    "lines in a usual order",
    "repeated items in a usual order",
    "loyalty to single items",
    "orders since last bought",
    "time since last bought",
    "time since last bought, against its usual cycle",
    "times bought",
    "orders",
    "gap before this order",
    "usual gap",
    "size of this order",
    "usual size",
    "usual share of repeated items",
    "share of lines, at the usual size",
    "appeal to buyers of the same categories",
)
WIDTH = len(FEATURES)
UNKNOWN = -1


@dataclass(frozen=True)
class CategoryFeatures:
    #: For each series.
    buyer: Array
    category: Array
    lengths: Array
    #: For each cell. `bought_next` is UNKNOWN after the last order, and before a rare category was first bought.
    values: Array
    bought_next: Array

    @property
    def last_cells(self) -> Array:
        return offsets(self.lengths)[1:] - 1

    @property
    def baseline(self) -> Array:
        """For each series, the log-odds that decayed frequency gives."""
        return np.asarray(np.log(self.values[self.last_cells, 0]))


@dataclass(frozen=True, eq=False)
class Habits:
    """What cells need to know of all buyers: the categories' rates, which go together, and a usual gap."""

    rates: Array
    lift: Array
    gap: float

    @classmethod
    def fit(cls, baskets: Baskets, rates: Array) -> Self:
        gaps = baskets.gaps[baskets.gaps > 0]
        common = min(len(rates), COMMON)
        marks = baskets.marks(common).astype(float)
        # How much likelier a category is in a buyer's other orders, given one that is in this order.
        totals = np.add.reduceat(marks, baskets.first_orders[:-1])
        others = (np.repeat(totals, baskets.lengths, axis=0) - marks) / np.repeat(baskets.lengths, baskets.lengths)[
            :, None
        ]
        together = marks.T @ others
        expected = np.outer(together.sum(axis=1), together.sum(axis=0)) / max(together.sum(), 1e-9)
        lift = np.log((together + 10) / (expected + 10))
        np.fill_diagonal(lift, 0)
        return cls(rates, lift, float(np.median(gaps)) if len(gaps) else 1.0)


def category_features(
    habits: Habits, baskets: Baskets, cells: int = WINDOW, *, to_learn: bool = False
) -> CategoryFeatures:
    """The series of these buyers, with the last so many cells of each."""
    buyer, category = _chosen(baskets, len(habits.rates), to_learn)
    lengths = np.minimum(baskets.lengths[buyer], cells)
    features = np.empty((lengths.sum(), WIDTH), np.float32)
    bought_next = np.full(len(features), UNKNOWN, np.int8)
    _fill(
        (baskets.first_orders, baskets.first_lines, baskets.categories, baskets.items),
        baskets.gaps / habits.gap,
        habits.rates,
        habits.lift,
        (offsets(np.bincount(buyer, minlength=len(baskets))), category, offsets(lengths)),
        features,
        bought_next,
    )
    return CategoryFeatures(buyer, category, lengths, features, bought_next)


def _chosen(baskets: Baskets, categories: int, to_learn: bool) -> tuple[Array, Array]:
    """The buyer and the category of every series, sorted by both."""
    common = min(categories, COMMON)
    keys = ((np.arange(len(baskets)) << 32)[:, None] + np.arange(common)).ravel()
    if categories > common:
        orders, held = (column[baskets.contents[1] >= common] for column in baskets.contents)
        buyers = np.repeat(np.arange(len(baskets)), baskets.lengths)[orders]
        own, first, pair = np.unique((buyers << 32) + held, return_index=True, return_inverse=True)
        weights = np.bincount(pair, DECAY ** (baskets.first_orders[buyers + 1] - orders))
        # For learning they are taken as they came: choosing the most bought would give the answers away.
        ranked = np.lexsort((first if to_learn else -weights, own >> 32))
        counts = np.bincount(own >> 32, minlength=len(baskets))
        keys = np.sort(np.concatenate([keys, own[ranked[runs(offsets(counts)[:-1], counts.clip(0, OWN))]]]))
    return keys >> 32, keys & 0xFFFFFFFF


@kernel
def _odds(count: float, total: float, rate: float) -> float:
    return (count + PRIOR_ORDERS * rate) / (total - count + PRIOR_ORDERS * (1 - rate))


@kernel
def _fill(
    baskets: tuple[Array, Array, Array, Array],
    gaps: Array,
    rates: Array,
    lift: Array,
    series: tuple[Array, Array, Array],
    features: Array,
    bought_next: Array,
) -> None:
    first_orders, first_lines, categories, items = baskets
    first_series, series_categories, first_cells = series
    slots = np.full(len(rates), -1)
    item_order = np.full(items.max() + 1 if len(items) else 0, -1)
    item_weight = np.zeros(len(item_order))
    powers = DECAY ** np.arange(WINDOW + 1)
    # By order and series: lines, lines that repeat an item, and the growth of the items' squared weights.
    lines, repeats, growth = np.zeros((3, WINDOW, COMMON + OWN))
    appeal = np.zeros((WINDOW, COMMON))
    # By order: the decayed number of orders, and decayed sums of gaps, lines and repeats.
    weight, fast_weight, usual_gap, usual_size, usual_repeats, marked = np.zeros((6, WINDOW + 1))
    line_rate = rates.sum()

    for buyer in range(len(first_orders) - 1):
        start, length = first_orders[buyer], first_orders[buyer + 1] - first_orders[buyer]
        first, width = first_series[buyer], first_series[buyer + 1] - first_series[buyer]
        for slot in range(width):
            slots[series_categories[first + slot]] = slot
        for step in range(length):
            order = start + step
            for slot in range(width):
                lines[step, slot] = repeats[step, slot] = growth[step, slot] = 0
            for other in range(len(lift)):
                appeal[step, other] = appeal[step - 1, other] if step else 0
            marked[step + 1] = marked[step]
            size = repeated = 0
            for line in range(first_lines[order], first_lines[order + 1]):
                item, slot = items[line], slots[categories[line]]
                if item_order[item] == order:
                    continue
                again = item_order[item] >= start
                before = item_weight[item] * powers[order - item_order[item]] if again else 0.0
                item_order[item], item_weight[item] = order, before + 1
                size += 1
                repeated += again
                if slot < 0:
                    continue
                if slot < len(lift) and lines[step, slot] == 0:
                    marked[step + 1] += 1
                    for other in range(len(lift)):
                        appeal[step, other] += lift[slot, other]
                lines[step, slot] += 1
                repeats[step, slot] += again
                growth[step, slot] += 2 * before + 1
            weight[step + 1] = DECAY * weight[step] + 1
            fast_weight[step + 1] = FAST_DECAY * fast_weight[step] + 1
            usual_gap[step + 1] = DECAY * usual_gap[step] + (gaps[order] if step else 1)
            usual_size[step + 1] = DECAY * usual_size[step] + size
            usual_repeats[step + 1] = DECAY * usual_repeats[step] + repeated

        for slot in range(width):
            category, end = series_categories[first + slot], first_cells[first + slot + 1]
            slots[category] = -1
            rate = rates[category]
            count = fast = times = volume = repeated_volume = squares = waited = elapsed = 0.0
            missed = 0
            for step in range(length):
                held, gap = lines[step, slot] > 0, gaps[start + step] if step else 0.0
                count, fast, times = DECAY * count + held, FAST_DECAY * fast + held, times + held
                volume = DECAY * volume + lines[step, slot]
                repeated_volume = DECAY * repeated_volume + repeats[step, slot]
                squares = DECAY * DECAY * squares + growth[step, slot]
                missed, waited, elapsed = 0 if held else missed + 1, 0.0 if held else waited + gap, elapsed + gap
                cell = end - length + step
                if cell < first_cells[first + slot]:
                    continue
                orders, size = weight[step + 1], usual_size[step + 1]
                pace = usual_gap[step + 1] / orders + 0.05
                features[cell, 0] = _odds(count, orders, rate)
                features[cell, 1] = _odds(fast, fast_weight[step + 1], rate)
                features[cell, 2] = _odds(times, step + 1, rate)
                features[cell, 3] = rate / (1 - rate)
                features[cell, 4] = lines[step, slot] + 0.5
                features[cell, 5] = (lines[step - 1, slot] if step else 0) + 0.5
                features[cell, 6] = (volume + rate) / (orders + 1)
                features[cell, 7] = (repeated_volume + 0.3) / (orders + 1)
                features[cell, 8] = (squares + 0.3) / (volume + 1)
                features[cell, 9] = missed + 1
                features[cell, 10] = waited + 0.5
                features[cell, 11] = (waited + pace) * (times + 0.5) / (elapsed + pace)
                features[cell, 12] = times + 0.5
                features[cell, 13] = step + 1
                features[cell, 14] = (gap if step else 1) + 0.05
                features[cell, 15] = pace
                features[cell, 16] = size - DECAY * usual_size[step] + 1
                features[cell, 17] = size / orders + 1
                features[cell, 18] = (usual_repeats[step + 1] + 1) / (size + 3)
                features[cell, 19] = (volume + 10 * rate / line_rate) / (size + 10) * (size + 1) / orders
                features[cell, 20] = np.exp(appeal[step, slot] / (marked[step + 1] + 2)) if slot < len(lift) else 1
                if step + 1 < length and (slot < len(lift) or times > 0):
                    bought_next[cell] = lines[step + 1, slot] > 0
