"""django-plans. The money is plans_order.amount, which is without tax; the column called tax is a rate. The status is a
number, and only 2 (completed) counts: 1 was never paid, 4 was cancelled and 5 was paid back. plans_invoice holds each
order again, as a pro forma, an invoice and, after a refund, a negative credit note. A partial refund is only there, and
leaves the order completed. Net and gross are the invoices less the credit notes. There are no guests and no shipping.
"""
# ruff: noqa: E402 - Models can be imported only once Django is set up.

from decimal import Decimal

from benchmarks.applications import trade

ADDRESS = {"street": "Hauptstraße 1", "zipcode": "10115", "city": "Berlin", "country": "DE"}

trade.migrate(
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "ordered_model", "sequences", "plans"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    ROOT_URLCONF="plans.urls",
    SEND_PLANS_EMAILS=False,
    PLANS_CURRENCY="EUR",
    PLANS_INVOICE_ISSUER={
        f"issuer_{key}": value for key, value in (ADDRESS | {"name": "Shop", "tax_number": ""}).items()
    },
)

from plans.models import BillingInfo, Invoice, Order, Plan, Pricing
from plans.plan_change import get_change_price


def offer_plans():
    Plan.objects.create(name="Free", slug="free", default=True, available=True)
    month, quarter = Pricing.objects.create(name="Month", period=30), Pricing.objects.create(name="Quarter", period=90)
    for name, monthly, quarterly in [
        ("Solo", "9.90", "26.00"),
        ("Team", "29.00", "79.00"),
        ("Firm", "99.00", "269.00"),
    ]:
        plan = Plan.objects.create(name=name, slug=name.lower(), available=True)
        plan.planpricing_set.create(pricing=month, price=Decimal(monthly))
        plan.planpricing_set.create(pricing=quarter, price=Decimal(quarterly))
        yield plan


def place(user, plans):
    """As the application's two order views do: an upgrade of a running plan, or a further period."""
    current, plan = user.userplan, trade.random.choice(plans)
    tax = Decimal(19) if user.billinginfo.country == "DE" else None
    common = {"user": user, "tax": tax, "currency": "EUR"}
    if not current.is_expired() and not current.plan.is_free():
        if trade.random.random() < 0.3 and (upgrade := get_change_price(current, plan)):
            return Order.objects.create(plan=plan, amount=upgrade, **common)
        plan = current.plan
    offer = trade.random.choice(plan.planpricing_set.all())
    return Order.objects.create(plan=plan, pricing=offer.pricing, amount=offer.price, **common)


def settle(order):
    fate = trade.one_of(completed=72, unpaid=12, cancelled=5, returned=6, part=5)
    if fate == "cancelled":
        order.status = Order.STATUS.CANCELED
        order.save()
    elif fate != "unpaid":
        order.complete_order()
    if fate == "returned":
        order.return_order()
    if fate == "part":
        net, tax = round(order.amount / 2, 2), round(order.tax_total() / 2, 2)
        order.get_invoices().get().create_partial_credit_note(net, tax, "An outage")


def main():
    plans = list(offer_plans())
    users = {account: trade.register(account) for account in trade.ACCOUNTS}
    for account, user in users.items():
        BillingInfo.objects.create(user=user, name=account.name, **ADDRESS | {"country": trade.one_of(DE=4, US=1)})
    for buyer, _ in trade.visits(480):
        if buyer in users:
            settle(place(users[buyer], plans))
    documents = [*Invoice.invoices.all(), *Invoice.credit_notes.all()]
    trade.write_truth([trade.Sale(each.total_net, each.total, by_guest=False) for each in documents], __doc__)


if __name__ == "__main__":
    main()
