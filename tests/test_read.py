from datetime import datetime

import polars as pl
import pytest

from analytics import AnalyticsError
from analytics.modelling import features
from tests.frames import dataset, reading


def test_every_row_left_out_is_counted():
    events = {
        "user_id": [1, None, 9, 1, 1, 2],
        "occurred_at": ["2024-01-01", "2024-01-01", "2024-01-01", "0000-00-00", "2999-01-01", "2024-02-01 10:00"],
    }
    found = reading({"id": [1, 2, None]}, events)
    assert found.data.as_of == datetime(2024, 2, 1, 10, 0, 1)
    assert found.data.events.height == 2 and found.data.guests.height == 1
    assert found.account() == [
        "Left out 1 event from 2024-02-01 10:00:01 on.",
        "Left out 1 event of users who are not in [users].",
        "Left out 1 event with no usable date.",
        "Left out 1 user with no id.",
    ]


def test_as_of_filters_events_and_not_users():
    data = dataset(events={"user_id": [1, 2], "occurred_at": ["2024-01-01", "2024-02-01"]}, as_of=datetime(2024, 2, 1))
    assert data.users["id"].to_list() == [1, 2]
    assert data.events["user"].to_list() == [0]


def test_a_refund_lowers_spend_and_is_no_purchase():
    events = {
        "user_id": [1, 1, 1],
        "order_id": [1, 1, 2],
        "amount": [10, 5, -4],
        "occurred_at": ["2024-01-01"] * 2 + ["2024-01-11"],
    }
    data = dataset(events=events)
    assert [features.activity(data, name).item() for name in features.ACTIVITY] == pytest.approx([10, 1, 11], abs=1e-3)


def test_orders_stay_together_and_an_event_without_one_stands_alone():
    events = {
        "user_id": [1] * 5,
        "order_id": ["b", "a", "b", None, None],
        "position": [1, 2, 3, 4, 4],
        "item_id": [*"vwxyy"],
    }
    data = dataset(events=events)
    assert data.events["order"].to_list() == [0, 0, 1, 2, 3]
    assert data.items["id"].gather(data.events["item"]).to_list() == [*"vxwyy"]


def test_ids_of_different_types_still_meet():
    data = dataset(users={"id": [7.0, 8.0]}, events={"user_id": ["7", "8.0"], "item_id": [1, 2]}, items={"id": ["1"]})
    assert data.users.schema["id"] == pl.Int64
    assert data.events["user"].to_list() == [0, 1]
    assert data.items.rows() == [("1", True), ("2", False)]


def test_a_duplicate_user_is_named():
    with pytest.raises(AnalyticsError, match="duplicate ids: 1 id, such as 5"):
        dataset(users={"id": [5, 6, 5]})
