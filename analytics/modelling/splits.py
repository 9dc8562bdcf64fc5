"""Which orders are held back to judge a predictor on."""

from dataclasses import dataclass

import numpy as np

from analytics.dataset import Array

HELD_BACK = 0.1
#: To choose a model by, a split by time has to leave this many returning users.
FEWEST_RETURNING = 100


@dataclass(frozen=True)
class Holdout:
    """The orders to predict. With a `cut`, nothing from then on is learnt from; without, just these are not."""

    orders: Array
    cut: float | None = None


@dataclass(frozen=True)
class Timeline:
    """An entry for each order, by user and then as they happened. Times are in any unit."""

    user: Array
    #: Of the order's first line, and of its last.
    began: Array
    ended: Array
    dated: bool

    def latest(self, fewest: int, askable: Array | None = None) -> Holdout:
        """By time if that leaves so many users with an `askable` order, or else each user's last order."""
        if self.dated and len(self.user):
            late = self.after_cut(HELD_BACK)
            if (len(late.orders) if askable is None else askable[late.orders].sum()) >= fewest:
                return late
        return self.last(1)

    def after_cut(self, share: float) -> Holdout:
        """Cut off this share of the orders, the latest, and ask for each known user's first of them."""
        cut = float(np.quantile(self.began, 1 - share, method="higher"))
        first_late = (self.began[1:] >= cut) & (self.ended[:-1] < cut) & (np.diff(self.user) == 0)
        return Holdout(np.flatnonzero(first_late) + 1, cut)

    def last(self, depth: int) -> Holdout:
        """Each user's last `depth` orders, or their later half if that is less."""
        taken = np.bincount(self.user)
        from_end = np.cumsum(taken)[self.user] - np.arange(len(self.user))
        return Holdout(np.flatnonzero(from_end <= np.minimum(depth, taken // 2)[self.user]))
