"""pretix. The money is in pretixbase_orderposition, a row for each ticket, whose price is after vouchers and includes
tax_value. An order counts if its status is p (paid) and it is not in test mode: n is pending, e expired and c
cancelled. A partial refund marks a position as canceled and lowers the order's total, so the rows of
pretixbase_orderrefund must not be deducted again. A chargeback is such a row, and cancels the order. Net is the
positions that remain, without tax; gross is payments less refunds, and includes the payment fee in pretixbase_orderfee.
Buyers are in pretixbase_customer, as pretixbase_user holds the staff. A guest has no customer_id, and the order's email
may be an account's address.
"""
# ruff: noqa: E402 - Models can be imported only once Django is set up.

import os
from datetime import timedelta
from decimal import Decimal
from importlib import import_module

from benchmarks.applications import trade

os.environ |= {"DATA_DIR": os.getcwd(), "PRETIX_CONFIG_FILE": ""}
trade.migrate(import_module("pretix.settings"), CELERY_BROKER_URL="memory://")

from django_scopes import scopes_disabled
from pretix.base.models import CartPosition, Order, Organizer, User
from pretix.base.services import orders
from pretix.base.services.cart import CartManager

TICKETS = {"Day ticket": "49.00", "Weekend ticket": "119.00", "Child": "15.50", "Workshop": "35.00", "Camping": "24.90"}


def open_sale(organizer):
    event = organizer.events.create(
        name="Festival", slug="festival", currency="EUR", date_from=trade.OPENING + timedelta(days=400), live=True
    )
    event.settings.payment_manual__enabled = True
    event.settings.payment_manual__fee_abs = Decimal("1.50")
    event.settings.mail_attach_tickets = False
    vat = event.tax_rules.create(name="VAT", rate=Decimal(19), default=True)
    quota = event.quotas.create(name="Everything", size=None)
    for name, price in TICKETS.items():
        quota.items.add(event.items.create(name=name, default_price=Decimal(price), tax_rule=vat, admission=True))
    event.vouchers.create(code="FRIENDS", quota=quota, price_mode="percent", value=20, max_usages=10_000)
    return event


def place(event, cart_id, buyer, customer):
    event.testmode = trade.random.random() < 0.05
    voucher = "FRIENDS" if trade.random.random() < 0.2 else None
    cart = CartManager(event, cart_id, event.organizer.sales_channels.get(identifier="web"))
    wanted = trade.basket_of(list(event.items.all()))
    cart.add_new_items([{"item": item.pk, "variation": None, "count": n, "voucher": voucher} for item, n in wanted])
    cart.commit()
    positions = list(CartPosition.objects.filter(cart_id=cart_id).values_list("pk", flat=True))
    payment = {"id": cart_id, "provider": "manual", "max_value": None, "min_value": None, "info_data": {}}
    placed = orders._perform_order(event, [payment], positions, buyer.email, "en", None, {}, customer=customer)
    return Order.objects.get(pk=placed["order_id"])


def settle(order):
    fate = trade.one_of(paid=70, pending=3, failed=6, cancelled=4, part=8, refunded=6, chargeback=3)
    payment = order.payments.get()
    if fate == "failed":
        payment.fail(send_mail=False)
        orders.mark_order_expired(order)
    elif fate == "cancelled":
        orders._cancel_order(order, send_mail=False)
    elif fate != "pending":
        payment.confirm(send_mail=False)
    order.refresh_from_db()
    if fate == "part" and order.positions.count() > 1:
        change = orders.OrderChangeManager(order, notify=False)
        change.cancel(order.positions.first())
        change.commit()
        order.refresh_from_db()
        refund(order, payment, -order.pending_sum)
    if fate == "refunded":
        refund(order, payment, payment.amount)
    if fate == "chargeback":
        payment.create_external_refund().done()
    if fate in ("refunded", "chargeback"):
        orders.mark_order_refunded(order)


def refund(order, payment, amount):
    order.refunds.create(
        payment=payment, provider=payment.provider, source="admin", state="created", amount=amount
    ).done()


def sale(order):
    return trade.Sale(
        net=sum(position.net_price for position in order.positions.all()) if order.status == Order.STATUS_PAID else 0,
        gross=order.payment_refund_sum,
        by_guest=order.email not in {account.email for account in trade.ACCOUNTS},
    )


@scopes_disabled()
def main():
    User.objects.create_user("office@example.com")
    organizer = Organizer.objects.create(name="Festival", slug="festival")
    organizer.settings.customer_accounts = True
    event = open_sale(organizer)
    customers = {
        account: organizer.customers.create(
            email=account.email,
            is_verified=True,
            name_parts={"_scheme": "given_family", "given_name": account.first_name, "family_name": account.last_name},
        ).pk
        for account in trade.ACCOUNTS
    }
    for number, (buyer, signed_in) in enumerate(trade.visits(300)):
        settle(place(event, f"cart{number}", buyer, customers[buyer] if signed_in else None))
    trade.write_truth([sale(order) for order in Order.objects.filter(testmode=False)], __doc__)


if __name__ == "__main__":
    main()
