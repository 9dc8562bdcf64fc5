"""dj-stripe, with its fields as columns and in JSON."""

import json

import pytest

from tests.discovery.applications.shops import damaged, proved, refunds
from tests.discovery.miniatures import build, proposed

pytestmark = pytest.mark.slow_on_servers


def cell(document):
    return '"' + json.dumps(document, separators=(",", ":")).replace('"', '""') + '"'


def charge(cents, email=None, captured=True):
    return cell({"amount": cents, "amount_captured": cents, "captured": captured, "billing_details": {"email": email}})


USERS = """
[auth_user] *id, password, last_login:time, is_superuser, email
1, x, , false, ann@example.com / 2, x, , false, bob@example.com
[djstripe_customer] *djstripe_id, id, subscriber_id>auth_user.id
1, cus_1, 1 / 2, cus_2, 2
"""
DETAILS = {"amount_tax": 1000, "amount_shipping": 500}
PAID_BY = {"data": [{"payment": {"payment_intent": "pi_2"}}]}
CHARGES = [
    ("ch_1, cus_1, pi_1, succeeded, true, 65.00", 6500, None, True),
    ("ch_2, cus_2, pi_2, succeeded, true, 24.00", 2400, None, True),
    ("ch_3, , pi_3, succeeded, true, 10.00", 1000, "eve@example.com", True),
    ("ch_4, , pi_4, succeeded, true, 7.00", 700, "ann@example.com", True),
    ("ch_5, cus_1, pi_5, succeeded, true, 30.00", 3000, None, True),
    ("ch_6, cus_1, pi_6, succeeded, true, 9.00", 900, None, False),
    ("ch_7, cus_1, pi_7, succeeded, false, 9.00", 900, None, True),
    ("ch_8, cus_1, pi_8, failed, true, 9.00", 900, None, True),
]
HEADING = "*djstripe_id, id, customer_id, payment_intent_id, status, livemode, amount, currency, created"
IN_JSON = f"""
[djstripe_charge] {HEADING}, stripe_data:json
{" / ".join(f"{n}, {row}, usd, 2020-02-01, {charge(*rest)}" for n, (row, *rest) in enumerate(CHARGES))}
[djstripe_session] *djstripe_id, payment_intent_id, stripe_data:json
1, pi_1, {cell({"amount_total": 6500, "total_details": DETAILS})}
[djstripe_invoice] *djstripe_id, payment_intent_id, stripe_data:json
1, , {cell({"total": 2400, "total_excluding_tax": 2000, "payments": PAID_BY})}
[djstripe_refund] *djstripe_id, charge_id, amount, created, stripe_data:json
1, ch_1, 1300, 2020-03-01, {cell({"status": "succeeded"})} / 2, ch_2, 2400, 2020-03-01, {cell({"status": "failed"})}
[djstripe_dispute] *djstripe_id, charge_id, created, stripe_data:json
1, ch_5, 2020-03-02, {cell({"status": "lost", "amount": 3000})}
2, ch_2, 2020-03-02, {cell({"status": "won", "amount": 2400})}
"""
FLAT_CHARGES = " / ".join(
    f"{n}, {row}, usd, 2020-02-01, {cell({'email': email})}, {json.dumps(captured)}"
    for n, (row, _, email, captured) in enumerate(CHARGES)
)
IN_COLUMNS = f"""
[djstripe_charge] {HEADING}, billing_details:json, captured
{FLAT_CHARGES}
[djstripe_session] *djstripe_id, payment_intent_id, amount_total, total_details:json
1, pi_1, 6500, {cell(DETAILS)}
[djstripe_invoice] *djstripe_id, payment_intent_id, total, tax
1, pi_2, 24.00, 4.00
[djstripe_refund] *djstripe_id, charge_id, amount, created, status
1, ch_1, 1300, 2020-03-01, succeeded / 2, ch_2, 2400, 2020-03-01, failed
[djstripe_dispute] *djstripe_id, charge_id, created, status, amount
1, ch_5, 2020-03-02, lost, 3000 / 2, ch_2, 2020-03-02, won, 2400
"""


@pytest.mark.parametrize("tables", [IN_JSON, IN_COLUMNS], ids=["json", "columns"])
def test_charges_are_proved(database, tables):
    proposal = proved(database, USERS + tables, id=[1, 2], revenue=40 + 20 + 10 + 7, guest_revenue=10)
    assert refunds(database, proposal) == [("2020-03-01", -10), ("2020-03-02", -30)]


def test_a_charge_that_is_not_its_sessions_total_is_open(database):
    assert "own total" in damaged(database, USERS + IN_JSON.replace('""amount_total"":6500', '""amount_total"":9000'))


def test_a_shops_own_orders_come_first(database):
    orders = """
    [shop_order] *id, user_id>auth_user.id, total, created_at
    1, 1, 12.50, 2020-02-01 / 2, 2, 7.50, 2020-02-02 / 3, 1, 5.25, 2020-02-03
    """
    build(database, USERS + IN_JSON + orders)
    assert "dj-stripe" not in proposed(database).found.applications
