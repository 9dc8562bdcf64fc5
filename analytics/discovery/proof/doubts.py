"""What stands against a reading of the money."""

import numpy as np

from analytics.dataset import Array
from analytics.discovery.proof import signs, sums
from analytics.discovery.proof.case import Case, Doubt
from analytics.discovery.proof.reconcile import NEGLIGIBLE

CHECKS = (
    sums.emptiness,
    sums.totals,
    sums.refunds,
    sums.quantities,
    sums.unused_money,
    signs.waiting_orders,
    signs.own_labels,
    signs.other_orders,
    signs.left_out,
    signs.gift_cards,
    signs.other_tables,
)


def doubts_about(case: Case) -> list[Doubt]:
    """Those that touch enough of the revenue, the weightiest first."""
    return _weighed(case, {what: orders for check in CHECKS for what, orders in check(case)})


def omissions(case: Case) -> list[Doubt]:
    """What is left out by rule, and is still worth knowing of."""
    whose = {"of users who are deleted, staff or missing": case.of_strangers, "with no date": case.undated}
    return _weighed(case, {f"It is without the sales {what}": orders for what, orders in whose.items()})


def _weighed(case: Case, findings: dict[str, Array]) -> list[Doubt]:
    weight = np.abs(case.books.per_order(case.books.total(case.terms[:1])))
    if case.total:
        weight = np.where(weight == 0, np.abs(case.total.sums), weight)
    weight = weight if weight[case.counted].any() else np.ones(case.books.orders)
    revenue = weight[case.counted].sum() or 1
    found = (Doubt(what, orders, float(weight[orders].sum() / revenue)) for what, orders in findings.items())
    return sorted((each for each in found if each.share > NEGLIGIBLE), key=lambda each: -each.share)
