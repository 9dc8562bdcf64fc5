"""Applications without sales, and account libraries."""

import pytest

from tests.discovery.miniatures import check

pytestmark = pytest.mark.slow_on_servers


def test_devise_with_ahoy(database):
    tables = """
    [admin_users] *id, email, encrypted_password
    1, r@example.com, x
    [users] *id, email, encrypted_password, reset_password_token, sign_in_count, failed_attempts, created_at
    1, a@example.com, x, y, 4, 2, 2020-01-01 / 2, b@example.com, x, y, 9, 0, 2020-01-01
    [ahoy_visits] *id, visit_token, visitor_token, user_id, ip, country, started_at
    1, a, b, 1, 203.0.113.1, Kenya, 2020-01-02 / 2, c, d, , 203.0.113.2, Peru, 2020-01-02
    [ahoy_events] *id, visit_id, user_id, name, properties, time
    1, 1, 1, Viewed, "{""product_id"": 7}", 2020-01-02 / 2, 1, 1, Searched, {}, 2020-01-02
    3, 2, , Viewed, {}, 2020-01-02
    """
    check(
        database,
        tables,
        applications=["Devise", "Ahoy"],
        users=2,
        events=3,
        orders=2,
        features=["sign_in_count"],
        ip=["203.0.113.1", None],
        available=[True],
    )


def test_ahoy_gives_the_latest_address(database):
    tables = """
    [users] *id, email, encrypted_password
    1, a@example.com, x / 2, b@example.com, x
    [ahoy_visits] *id, visitor_token, user_id, ip, country, started_at
    1, b, 1, 203.0.113.9, Peru, 2020-01-02 / 2, b, 1, 198.51.100.1, Kenya, 2020-03-01
    3, b, 1, 203.0.113.5, Peru, 2020-02-01 / 4, b, 1, , , 2020-04-01
    [ahoy_events] *id, visit_id, user_id, name, properties, time
    1, 1, 1, Viewed, {}, 2020-01-02
    """
    check(database, tables, ip=["198.51.100.1", None], country=["Kenya", None])


def test_discourse(database):
    tables = """
    [users] *id, username, name, admin, moderator, staged, trust_level, ip_address, registration_ip_address, created_at
    -1, system, system, false, false, false, 4, , , 2020-01-01 / 1, root, Root, true, false, false, 4, , , 2020-01-01
    2, ann, Ann Lee, false, false, false, 2, , 203.0.113.1, 2020-01-01
    3, mail, , false, false, true, 0, 203.0.113.2, , 2020-01-01
    [categories] *id, name
    1, Support
    [topics] *id, title, user_id, category_id, archetype, deleted_at:time
    1, Help, 2, 1, regular, / 2, Private, 2, , private_message,
    [user_actions] *id, action_type, user_id, acting_user_id, target_topic_id, created_at
    1, 4, 2, 2, 1, 2020-02-01 / 2, 2, 2, 1, 1, 2020-02-01 / 3, 1, 1, 1, 1, 2020-02-01 / 4, 5, -1, -1, 1, 2020-02-01
    5, 1, 2, 2, 2, 2020-02-02
    """
    check(
        database,
        tables,
        applications=["Discourse"],
        id=[2],
        events=1,
        names=["Help"],
        categories=["Support"],
        ip=["203.0.113.1"],
    )
