"""The predictors hold back the same orders."""

import numpy as np
import pytest

from analytics.analyses.behavioral.holdout import NextOrders
from analytics.modelling.purchase_log import log_of
from analytics.modelling.ranking import latest_split
from analytics.modelling.splits import Timeline
from tests.shops import ITEMS, dataset, groceries


@pytest.mark.parametrize(("users", "dated", "by_time"), [(300, True, True), (31, True, False), (300, False, False)])
def test_recommendations_and_next_orders_are_judged_on_the_same_orders(users, dated, by_time):
    events = groceries(users)
    data = dataset(events if dated else events.drop("occurred_at").with_columns(position="order_id"), ITEMS)
    split, held = latest_split(log_of(data), repeats=True, seed=0), NextOrders.latest(data)
    assert (split.cut is not None) == by_time
    asked = data.purchases["order"].gather(split.queries.log.origin[split.queries.end])
    assert asked.to_list() == held.following.orders["order"].to_list()
    assert data.purchases[split.past.origin].equals(held.past.purchases)


def test_an_order_that_straddles_the_cut_is_no_history_to_predict_from():
    began, ended = np.array([0, 9, 1, 8, 9, 8]), np.array([0, 9, 8, 8, 9, 8])
    timeline = Timeline(np.array([0, 0, 1, 1, 1, 2]), began, ended, dated=True)
    late = timeline.after_cut(0.5)
    assert (late.cut, late.orders.tolist()) == (8, [1])
    assert timeline.last(2).orders.tolist() == [1, 4]
