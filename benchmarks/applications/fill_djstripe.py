"""dj-stripe. The money is in djstripe_charge, whose amount is in dollars and includes tax and shipping; refunds and
balance transactions are in cents. A charge counts if it is in live mode, succeeded and was captured (which only
stripe_data says), less its refunds that succeeded, and not at all after a lost dispute (the status is in the dispute's
stripe_data). Stripe's fees are a cost, and are not deducted. Tax and shipping are only in the stripe_data of the
Checkout session or the membership's invoice, so net shares a refund out in proportion. A user is the customer's
subscriber. A guest's charge has no customer, and billing_details.email in stripe_data may be an account's address.
"""
# ruff: noqa: E402 - Models can be imported only once Django is set up.

import json
from datetime import timedelta
from decimal import Decimal
from itertools import count
from time import time

import stripe
import time_machine

from benchmarks.applications import trade

#: Of the form that dj-stripe insists on. They open nothing.
KEYS = {live: f"sk_{mode}_{'0' * 24}" for live, mode in [(True, "live"), (False, "test")]}

trade.migrate(
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "djstripe"],
    STRIPE_LIVE_MODE=True,
    STRIPE_LIVE_SECRET_KEY=KEYS[True],
    STRIPE_TEST_SECRET_KEY=KEYS[False],
    DJSTRIPE_FOREIGN_KEY_TO_FIELD="id",
)

from djstripe import models

TAX = 0.08
numbers = count(1)


class OfflineStripe(stripe.HTTPClient):
    """Takes the network's place, and answers the two questions that dj-stripe asks while it syncs."""

    name = "offline"

    def request(self, method, url, headers, post_data=None):
        answers = {"account": {"id": "acct_1", "object": "account", "type": "standard"}, "features": listing([])}
        return json.dumps(answers[url.rpartition("/")[2]]), 200, {}


def listing(objects):
    return {"object": "list", "data": objects, "has_more": False}


def store(model, data):
    key = KEYS[data["livemode"]]
    return model.sync_from_stripe_data(model.stripe_class.construct_from(data, key), api_key=key)


def sync(model, prefix, live=True, **fields):
    data = {"id": f"{prefix}_{next(numbers):014}", "object": model.stripe_class.OBJECT_NAME, "created": int(time())}
    return store(model, data | {"livemode": live, "metadata": {}} | fields)


def update(stored, **fields):
    return store(type(stored), stored.stripe_data | fields)


def price(name, amount, **fields):
    product = sync(models.Product, "prod", name=name, active=True)
    cents = int(Decimal(amount) * 100)
    return sync(models.Price, "price", product=product.id, unit_amount=cents, currency="usd", active=True, **fields)


def book(source, kind, amount, fee=0):
    figures = {"amount": amount, "fee": fee, "net": amount - fee, "currency": "usd"}
    return sync(models.BalanceTransaction, "txn", source.livemode, source=source.id, type=kind, **figures).id


def pay(buyer, customer, amount, fate):
    """Syncs what Stripe's webhooks would deliver over the life of one payment."""
    live, paid, captured = fate != "test", fate != "failed", fate not in ("failed", "uncaptured")
    common = {"live": live, "amount": amount, "currency": "usd"}
    status = {"failed": "requires_payment_method", "uncaptured": "requires_capture"}.get(fate, "succeeded")
    intent = sync(models.PaymentIntent, "pi", **common, customer=customer, status=status)
    common["payment_intent"] = intent.id
    charge = sync(
        models.Charge,
        "ch",
        **common,
        customer=customer,
        billing_details={"name": buyer.name, "email": buyer.email},
        status="succeeded" if paid else "failed",
        paid=paid,
        captured=captured,
        amount_captured=amount * captured,
        amount_refunded=0,
        refunded=False,
        disputed=False,
    )
    common["charge"] = charge.id
    if captured:
        charge = update(charge, balance_transaction=book(charge, "charge", amount, round(amount * 0.029) + 30))
    if fate in ("part", "refunded"):
        back = amount // 3 if fate == "part" else amount
        refund = sync(models.Refund, "re", **common | {"amount": back}, status="succeeded")
        update(refund, balance_transaction=book(refund, "refund", -back))
        charge = update(charge, amount_refunded=back, refunded=back == amount)
    if fate in ("won", "lost"):
        dispute = sync(models.Dispute, "dp", **common, status=fate, reason="fraudulent", balance_transactions=[])
        book(dispute, "adjustment", -amount, 1500)
        if fate == "won":
            book(dispute, "adjustment", amount)
        charge = update(charge, disputed=True)
    return charge


def check_out(buyer, customer, prices):
    fate = trade.one_of(paid=70, failed=6, test=5, uncaptured=3, part=6, refunded=5, lost=3, won=2)
    customer = None if fate == "test" else customer  # A live customer does not exist in test mode.
    lines = [
        {"price": each.stripe_data, "quantity": quantity, "amount_subtotal": each.unit_amount * quantity}
        for each, quantity in trade.basket_of(prices)
    ]
    subtotal = sum(line["amount_subtotal"] for line in lines)
    discount = subtotal // 10 if trade.random.random() < 0.2 else 0
    tax, shipping = round((subtotal - discount) * TAX), 595 if subtotal < 10_000 else 0
    total = subtotal - discount + tax + shipping
    charge = pay(buyer, customer, total, fate)
    session = sync(
        models.Session,
        "cs",
        charge.livemode,
        mode="payment",
        customer=customer,
        customer_details=charge.billing_details,
        payment_intent=charge.payment_intent_id,
        status="complete" if charge.paid else "expired",
        payment_status="paid" if charge.captured else "unpaid",
        currency="usd",
        line_items=listing(lines),
        amount_subtotal=subtotal,
        amount_total=total,
        total_details={"amount_discount": discount, "amount_tax": tax, "amount_shipping": shipping},
    )
    return sale(charge, session.amount_subtotal - session.total_details["amount_discount"])


def renew(member, subscription, cents):
    total = cents + round(cents * TAX)
    charge = pay(member, subscription.customer_id, total, trade.one_of(paid=90, failed=7, refunded=3))
    invoice = sync(
        models.Invoice,
        "in",
        customer=subscription.customer_id,
        parent={"type": "subscription_details", "subscription_details": {"subscription": subscription.id}},
        payments=listing([{"payment": {"type": "payment_intent", "payment_intent": charge.payment_intent_id}}]),
        status="paid" if charge.paid else "uncollectible",
        currency="usd",
        subtotal=cents,
        total_excluding_tax=cents,
        total=total,
        amount_paid=charge.amount_captured,
    )
    return sale(charge, invoice.stripe_data["total_excluding_tax"])


def sale(charge, goods_in_cents):
    disputes = models.Dispute.objects.filter(charge=charge, stripe_data__status="lost")
    cents = charge.amount_captured - charge.amount_refunded - sum(each.stripe_data["amount"] for each in disputes)
    gross = Decimal(cents if charge.livemode else 0) / 100
    return trade.Sale(
        net=round(gross / charge.amount * goods_in_cents / 100, 2),
        gross=gross,
        by_guest=charge.billing_details["email"] not in {account.email for account in trade.ACCOUNTS},
    )


def main():
    stripe.default_http_client = OfflineStripe()
    customers = {}
    for account in trade.ACCOUNTS:
        link = {"djstripe_subscriber": str(trade.register(account).pk)}
        customers[account] = sync(models.Customer, "cus", name=account.name, email=account.email, metadata=link).id
    prices = [price(name, amount, type="one_time") for goods in trade.GOODS.values() for name, amount in goods.items()]
    sales = [check_out(buyer, customers[buyer] if known else None, prices) for buyer, known in trade.visits(400)]

    club = price("Coffee club", "24.00", type="recurring", recurring={"interval": "day", "interval_count": 30})
    for member in trade.random.sample(trade.ACCOUNTS, 20):
        with time_machine.travel(trade.OPENING + timedelta(days=trade.random.randrange(90)), tick=False) as clock:
            subscription = sync(models.Subscription, "sub", customer=customers[member], status="active")
            item = sync(models.SubscriptionItem, "si", subscription=subscription.id, price=club.id)
            for _ in range(trade.random.randint(2, 9)):
                sales.append(renew(member, subscription, club.unit_amount))
                clock.shift(timedelta(days=30))
            update(subscription, status="canceled", ended_at=int(time()), items=listing([item.stripe_data]))
    trade.write_truth(sales, __doc__)


if __name__ == "__main__":
    main()
