"""What BG/NBD and Gamma-Gamma expect of each customer."""

import numpy as np

from analytics.analyses.forecast import bgnbd
from analytics.analyses.forecast.customers import Customers
from analytics.dataset import Array, State
from analytics.errors import NotPossible
from analytics.wording import counted

#: For each customer: `churn`, `orders` and, with amounts, `spend`.
Outlook = dict[str, Array]
#: The models count time in weeks, as their published parameters do.
WEEK = 7
FEWEST_REPEATERS = 10
#: A customer's orders per purchase are pulled towards everyone's by this many purchases.
PRIOR_PURCHASES = 3


def fit(customers: Customers) -> State:
    repeaters = int((customers.repeats > 0).sum())
    if repeaters < FEWEST_REPEATERS:
        raise NotPossible(
            f"Too little history: {counted(repeaters, 'customer')} ordered on more than one day, and a forecast "
            f"needs {FEWEST_REPEATERS}. Try again when more have."
        )
    return {
        "purchases": bgnbd.fit_purchases(customers.repeats, customers.span / WEEK, customers.tenure / WEEK),
        "spend": _fit_spend(customers),
        "orders_a_purchase": float(tamed(customers.orders / customers.purchases).mean()),
    }


def tamed(values: Array) -> Array:
    """With the highest hundredth cut down, so that one robot cannot decide a sum."""
    return np.asarray(np.minimum(values, np.quantile(values, 0.99, method="lower")))


def _fit_spend(customers: Customers) -> State | None:
    """On repeat purchases, as published, or on all where too few of those were paid for."""
    repeated = customers.spend - customers.bought.spend[customers.first]
    paying = (customers.repeats > 0) & (repeated > 1e-6)
    purchases, spend = customers.repeats, repeated
    if paying.sum() < FEWEST_REPEATERS:
        paying, purchases, spend = customers.spend > 1e-6, customers.purchases, customers.spend
    if not paying.any():
        return None
    return bgnbd.fit_spend(purchases[paying], spend[paying] / purchases[paying])


def _ahead(model: State, customers: Customers, horizon: int) -> tuple[Array, Array]:
    return bgnbd.purchases_ahead(
        model["purchases"], customers.repeats, customers.span / WEEK, customers.tenure / WEEK, horizon / WEEK
    )


def predict(model: State, customers: Customers, horizon: int) -> Outlook:
    churn, purchases = _ahead(model, customers, horizon)
    orders = customers.orders + PRIOR_PURCHASES * model["orders_a_purchase"]
    outlook = {"churn": churn, "orders": purchases * orders / (customers.purchases + PRIOR_PURCHASES)}
    if model["spend"]:
        outlook["spend"] = purchases * bgnbd.purchase_value(model["spend"], customers.purchases, customers.spend)
    return outlook


def spend_at_own_mean(model: State, customers: Customers, horizon: int) -> Array:
    """Rougher than Gamma-Gamma for one customer, but its total does not take value to be unrelated to frequency."""
    return np.asarray(_ahead(model, customers, horizon)[1] * customers.spend / customers.purchases)
