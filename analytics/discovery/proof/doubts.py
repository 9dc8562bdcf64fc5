"""What stands against a reading of the money."""

import numpy as np

from analytics.discovery.proof import signs, sums
from analytics.discovery.proof.case import Case, Doubt
from analytics.discovery.proof.reconcile import NEGLIGIBLE

CHECKS = (
    sums.emptiness,
    sums.totals,
    sums.refunds,
    sums.unused_money,
    signs.waiting_orders,
    signs.own_labels,
    signs.other_orders,
    signs.strangers,
    signs.other_tables,
)


def doubts_about(case: Case) -> list[Doubt]:
    """Those that touch enough of the revenue, the weightiest first."""
    books = case.books
    weight = np.abs(books.per_order(books.total(case.terms[:1])))
    if case.total:
        weight = np.where(weight == 0, np.abs(case.total.sums), weight)
    weight = weight if weight[case.counted].any() else np.ones(books.orders)
    findings = {what: orders for check in CHECKS for what, orders in check(case)}
    found = (
        Doubt(what, orders, float(weight[orders].sum() / (weight[case.counted].sum() or 1)))
        for what, orders in findings.items()
    )
    return sorted((each for each in found if each.share > NEGLIGIBLE), key=lambda each: -each.share)
