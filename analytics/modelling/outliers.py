"""Telling the few dates and amounts that lie far from all others."""

import numpy as np

from analytics.dataset import Array

#: With fewer ordinary rows than this, nothing shows what is usual.
FEWEST_USUAL = 10
#: One more than this after a long silence, and the business has simply started again.
MOST_LATE = 2
#: A silence is unusual past so many days, and so many times the longest of those near it.
LATE_DAYS, EARLY_DAYS, TIMES_THE_LONGEST = 7, 90, 3
NEARBY_DAYS, NEARBY_GAPS = 90, 20
#: An amount is unusual at so many times the next largest.
TIMES_THE_NEXT = 20
#: More rows than this at one price are a costly item, unless they are so many times the next largest.
MOST_SLIPS, TIMES_FOR_MORE = 2, 1000
CAP_QUANTILE = 0.99


def usual_days(days: Array, counts: Array) -> tuple[int, int]:
    """The first and last of these rising days, less any stray ones. `counts` are the events on each."""
    most_early = max(MOST_LATE, counts.sum() // 1000)
    first = _strays_at_the_end(-days[::-1], counts[::-1], most_early, EARLY_DAYS, beyond_half_the_span=True)
    last = len(days) - 1 - _strays_at_the_end(days[first:], counts[first:], MOST_LATE, LATE_DAYS)
    return int(days[first]), int(days[last])


def _strays_at_the_end(
    days: Array, counts: Array, most: int, least_gap: int, beyond_half_the_span: bool = False
) -> int:
    gaps, from_here_on = np.diff(days), counts[::-1].cumsum()[::-1]
    for first_stray in np.flatnonzero((from_here_on <= most) & (counts.sum() - from_here_on >= FEWEST_USUAL)):
        usual, gap = days[:first_stray], gaps[first_stray - 1]
        nearby = max(int((usual > usual[-1] - NEARBY_DAYS).sum()), NEARBY_GAPS)
        longest = gaps[: first_stray - 1][-nearby:].max(initial=0)
        # The median, since the other end may have strays too.
        half_the_span = usual[-1] - np.median(usual) if beyond_half_the_span else 0
        if gap > max(least_gap, TIMES_THE_LONGEST * longest, half_the_span):
            return len(days) - int(first_stray)
    return 0


def usual_amounts(sizes: Array, counts: Array) -> tuple[float, float] | None:
    """From rising sizes and the rows of each: a size above which rows are stray, and what to cap those at."""
    total, from_here_on = counts.sum(), counts[::-1].cumsum()[::-1]
    few = (from_here_on <= min(max(5, total // 10_000), total / 10)) & (total - from_here_on >= FEWEST_USUAL)
    for first_stray in np.flatnonzero(few):
        times = TIMES_THE_NEXT if from_here_on[first_stray] <= MOST_SLIPS else TIMES_FOR_MORE
        if sizes[first_stray] > times * sizes[first_stray - 1]:
            up_to = counts[:first_stray].cumsum()
            return float(2 * sizes[first_stray - 1]), float(sizes[np.searchsorted(up_to, CAP_QUANTILE * up_to[-1])])
    return None
