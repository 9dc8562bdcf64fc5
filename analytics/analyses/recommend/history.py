"""What each user's own history says about each item in it."""

from dataclasses import dataclass

import numpy as np

from analytics.dataset import Array
from analytics.modelling.kernels import kernel
from analytics.modelling.links import Links
from analytics.modelling.purchase_log import Queries

COLUMNS = (
    "times",
    "steps_ago",
    "first_steps_ago",
    "days_ago",
    "first_days_ago",
    "last",
    "short",
    "long",
    "habit",
    "echo",
    "rewind",
)
TIMES, STEPS_AGO, FIRST_STEPS_AGO, DAYS_AGO, FIRST_DAYS_AGO, LAST, SHORT, LONG, HABIT, ECHO, REWIND = range(
    len(COLUMNS)
)
#: Only this many of a history's items, the latest, lead on to others.
LEADING_ITEMS = 300
ECHO_LINES = 2000


@dataclass(frozen=True)
class History:
    """A row for each distinct item of each query, the latest first.

    `last`, `short` and `long` weigh its purchases by how many steps ago they were, and `habit` by that and
    by how many days. `echo` is how often it came just after what the user has just taken; `rewind`, just before.
    """

    starts: Array
    items: Array
    figures: Array

    @classmethod
    def of(cls, queries: Queries, baskets: bool, pace: float) -> "History":
        log = queries.log
        memories = (0.6, 0.95) if baskets else (0.7, 0.97)
        text = (log.item, log.step, log.day)
        return cls(*_walk(text, queries.start, queries.end, log.items, queries.now, memories, pace))

    @property
    def query(self) -> Array:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def weighted(self, column: int) -> Links:
        weights = self.figures[:, column]
        weights = np.sqrt(weights) if column in (LONG, HABIT) else weights
        leading = np.arange(len(self.items)) - self.starts[self.query] < LEADING_ITEMS
        return Links(self.starts, self.items, np.where(leading & (weights > 0.01), weights, 0).astype(np.float32))


@kernel
def _walk(
    text: tuple[Array, Array, Array],
    starts: Array,
    ends: Array,
    size: int,
    now: float,
    memories: tuple[float, float],
    pace: float,
) -> tuple[Array, Array, Array]:
    items, steps, days = text
    room = np.minimum(ends - starts, size).sum()
    first_rows, distinct = np.zeros(len(starts) + 1, np.int64), np.empty(room, np.int32)
    figures, row_of, rows = np.zeros((room, len(COLUMNS)), np.float32), np.full(size, -1), 0
    for query in range(len(starts)):
        start, latest = starts[query], ends[query] - 1
        for line in range(latest, start - 1, -1):
            ago, days_ago = steps[latest] - steps[line], max(now - days[line], 0)
            if row_of[items[line]] < 0:
                row_of[items[line]], distinct[rows] = rows, items[line]
                figures[rows, STEPS_AGO], figures[rows, DAYS_AGO] = ago, days_ago
                rows += 1
            row = figures[row_of[items[line]]]
            row[TIMES] += 1
            row[FIRST_STEPS_AGO], row[FIRST_DAYS_AGO] = ago, days_ago
            row[LAST] += ago == 0
            row[SHORT] += memories[0] ** ago
            row[LONG] += memories[1] ** ago
            row[HABIT] += 0.995**ago * 2 ** ((days[line] - days[latest]) / (3 * pace))
        for back in range(min(3, latest - start)):
            for line in range(latest - back - 1, max(start, latest - ECHO_LINES) - 1, -1):
                if items[line] == items[latest - back]:
                    for gap in range(1, 6):
                        if line + gap < latest - back:
                            figures[row_of[items[line + gap]], ECHO] += 0.5**back / gap
                        if line - gap >= start:
                            figures[row_of[items[line - gap]], REWIND] += 0.5**back / gap
        first_rows[query + 1] = rows
        row_of[distinct[first_rows[query] : rows]] = -1
    return first_rows, distinct[:rows], figures[:rows]
