"""What BG/NBD and Gamma-Gamma expect of each customer."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from analytics.analyses.forecast import bgnbd
from analytics.analyses.forecast.customers import Customers
from analytics.dataset import Array
from analytics.errors import NotPossible
from analytics.wording import counted

#: For each customer: `churn`, `orders` and, with amounts, `spend`.
Outlook = dict[str, Array]
#: The models count time in weeks, as their published parameters do.
WEEK = 7
FEWEST_REPEATERS = 10
#: A customer's orders per purchase are pulled towards everyone's by this many purchases.
PRIOR_PURCHASES = 3


@dataclass(frozen=True)
class Classic:
    purchases: bgnbd.Bgnbd
    spend: bgnbd.GammaGamma | None
    orders_a_purchase: float

    @classmethod
    def fit(cls, customers: Customers) -> Self:
        require_repeaters(customers)
        return cls(
            bgnbd.fit_purchases(customers.repeats, customers.span / WEEK, customers.tenure / WEEK),
            _fit_spend(customers),
            float(tamed(customers.orders / customers.purchases).mean()),
        )

    def predict(self, customers: Customers, horizon: int) -> Outlook:
        churn, purchases = self._ahead(customers, horizon)
        orders = customers.orders + PRIOR_PURCHASES * self.orders_a_purchase
        outlook = {"churn": churn, "orders": purchases * orders / (customers.purchases + PRIOR_PURCHASES)}
        if self.spend:
            outlook["spend"] = purchases * bgnbd.purchase_value(self.spend, customers.purchases, customers.spend)
        return outlook

    def spend_at_own_mean(self, customers: Customers, horizon: int) -> Array:
        """Rougher than Gamma-Gamma for one customer, but its total does not take value to be unrelated to frequency."""
        return np.asarray(self._ahead(customers, horizon)[1] * customers.spend / customers.purchases)

    def _ahead(self, customers: Customers, horizon: int) -> tuple[Array, Array]:
        return bgnbd.purchases_ahead(
            self.purchases, customers.repeats, customers.span / WEEK, customers.tenure / WEEK, horizon / WEEK
        )


def require_repeaters(customers: Customers) -> None:
    repeaters = int((customers.repeats > 0).sum())
    if repeaters < FEWEST_REPEATERS:
        raise NotPossible(
            f"Too little history: {counted(repeaters, 'customer')} ordered on more than one day, and a forecast "
            f"needs {FEWEST_REPEATERS}. Try again when more have."
        )


def tamed(values: Array) -> Array:
    """With the highest hundredth cut down, so that one robot cannot decide a sum."""
    return np.asarray(np.minimum(values, np.quantile(values, 0.99, method="lower")))


def _fit_spend(customers: Customers) -> bgnbd.GammaGamma | None:
    """On repeat purchases, as published, or on all where too few of those were paid for."""
    repeated = customers.spend - customers.bought.spend[customers.first]
    paying = (customers.repeats > 0) & (repeated > 1e-6)
    purchases, spend = customers.repeats, repeated
    if paying.sum() < FEWEST_REPEATERS:
        paying, purchases, spend = customers.spend > 1e-6, customers.purchases, customers.spend
    if not paying.any():
        return None
    return bgnbd.fit_spend(purchases[paying], spend[paying] / purchases[paying])
