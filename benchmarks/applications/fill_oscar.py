"""django-oscar. The money is in order_order and order_line, whose line prices are after offers and vouchers. An order
counts once a payment_source is debited: Pending orders were never paid, and Cancelled ones were declined or paid back.
Returns and chargebacks leave an order Complete. They show, with tax, in payment_source.amount_refunded, again in
payment_transaction, and a third time as Refunded payment events, which name the lines. Net is the lines that were kept,
without tax; gross is debits less refunds. A guest has no user_id, and guest_email may be an account's address.
"""
# ruff: noqa: E402 - Models can be imported only once Django is set up.

from datetime import timedelta
from decimal import Decimal

import oscar
import oscar.defaults

from benchmarks.applications import trade

trade.migrate(
    oscar.defaults,
    INSTALLED_APPS=oscar.INSTALLED_APPS,
    SITE_ID=1,
    HAYSTACK_CONNECTIONS={"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}},
    # Oscar leaves the statuses to each shop.
    OSCAR_INITIAL_ORDER_STATUS="Pending",
    OSCAR_INITIAL_LINE_STATUS="Pending",
    OSCAR_ORDER_STATUS_PIPELINE={
        "Pending": ("Being processed", "Cancelled"),
        "Being processed": ("Complete", "Cancelled"),
    },
    OSCAR_ORDER_STATUS_CASCADE={"Being processed": "Being processed", "Cancelled": "Cancelled", "Complete": "Shipped"},
)

from django.contrib.auth.models import AnonymousUser
from oscar.apps.address.models import Country
from oscar.apps.basket.models import Basket
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.catalogue.models import Product, ProductClass
from oscar.apps.checkout.calculators import OrderTotalCalculator
from oscar.apps.offer.applicator import Applicator
from oscar.apps.offer.models import Benefit, Condition, ConditionalOffer, Range
from oscar.apps.order.models import Order, PaymentEventType, ShippingAddress
from oscar.apps.order.processing import EventHandler
from oscar.apps.order.utils import OrderCreator
from oscar.apps.partner import strategy
from oscar.apps.partner.models import Partner
from oscar.apps.payment.models import SourceType
from oscar.apps.shipping.methods import FixedPrice
from oscar.apps.voucher.models import Voucher


class WithVat(strategy.UK):
    rate = Decimal("0.20")


def stock():
    kind = ProductClass.objects.create(name="Goods", track_stock=False)
    partner = Partner.objects.create(name="Warehouse")
    for name, prices in trade.GOODS.items():
        category = create_from_breadcrumbs(name)
        for title, price in prices.items():
            product = Product.objects.create(title=title, product_class=kind)
            product.categories.add(category)
            product.stockrecords.create(partner=partner, partner_sku=product.slug, price=Decimal(price))
            yield product


def offer(name, kind, least_spend, benefit, value):
    everything, _ = Range.objects.get_or_create(name="Everything", includes_all_products=True)
    return ConditionalOffer.objects.create(
        name=name,
        offer_type=kind,
        condition=Condition.objects.create(range=everything, type=Condition.VALUE, value=least_spend),
        benefit=Benefit.objects.create(range=everything, type=benefit, value=value),
        max_basket_applications=1,
    )


def place(buyer, user, products, voucher):
    shopper = user or AnonymousUser()
    basket = Basket.objects.create(owner=user)
    basket.strategy = WithVat()
    for product, quantity in trade.basket_of(products):
        basket.add_product(product, quantity)
    if trade.random.random() < 0.2:
        basket.vouchers.add(voucher)
    Applicator().apply(basket, shopper)
    postage = Decimal("4.50") if basket.total_excl_tax < 100 else Decimal(0)
    shipping = FixedPrice(postage, postage * (1 + WithVat.rate))
    charge = shipping.calculate(basket)
    address = ShippingAddress.objects.create(
        first_name=buyer.first_name, last_name=buyer.last_name, line1="1 High Street", country_id="GB"
    )
    total = OrderTotalCalculator().calculate(basket, charge)
    order = OrderCreator().place_order(
        basket, total, shipping, charge, shopper, address, guest_email="" if user else buyer.email
    )
    basket.submit()
    return order


def record_payment(order, event, amount, lines):
    kind, _ = PaymentEventType.objects.get_or_create(name=event)
    EventHandler().handle_payment_event(order, kind, amount, lines, [line.quantity for line in lines])


def settle(order):
    fate = trade.one_of(complete=70, processing=3, unpaid=4, declined=4, cancelled=5, part=7, returned=5, chargeback=2)
    move = EventHandler().handle_order_status_change
    kind, _ = SourceType.objects.get_or_create(name="Bank transfer" if fate == "unpaid" else "Card")
    source = order.sources.create(source_type=kind, currency=order.currency)
    lines = list(order.lines.all())
    if fate == "declined":
        move(order, "Cancelled", "The card was declined.")
        return
    source.allocate(order.total_incl_tax)
    if fate == "unpaid":
        return
    source.debit()
    record_payment(order, "Paid", order.total_incl_tax, lines)
    move(order, "Being processed")
    if fate != "processing":
        move(order, "Cancelled" if fate == "cancelled" else "Complete")
    if fate in ("part", "cancelled", "returned", "chargeback"):
        amount, back = (lines[0].line_price_incl_tax, lines[:1]) if fate == "part" else (order.total_incl_tax, lines)
        source.refund(amount, status="Chargeback" if fate == "chargeback" else "")
        record_payment(order, "Refunded", amount, back)


def sale(order):
    paid = order.lines.filter(paymentevent__event_type__name="Paid")
    kept = paid.exclude(paymentevent__event_type__name="Refunded")
    return trade.Sale(
        net=sum(line.line_price_excl_tax for line in kept),
        gross=sum(source.amount_available_for_refund for source in order.sources.all()),
        by_guest=order.email not in {account.email for account in trade.ACCOUNTS},
    )


def main():
    Country.objects.create(iso_3166_1_a2="GB", printable_name="United Kingdom", is_shipping_country=True)
    users = {account: trade.register(account) for account in trade.ACCOUNTS}
    products = list(stock())
    offer("A tenth off large orders", ConditionalOffer.SITE, 150, Benefit.PERCENTAGE, 10)
    voucher = Voucher.objects.create(
        name="Newsletter", code="NEWS8", start_datetime=trade.OPENING, end_datetime=trade.OPENING + timedelta(days=400)
    )
    voucher.offers.add(offer("Eight off", ConditionalOffer.VOUCHER, 20, Benefit.FIXED, 8))
    for buyer, signed_in in trade.visits(400):
        settle(place(buyer, users[buyer] if signed_in else None, products, voucher))
    trade.write_truth([sale(order) for order in Order.objects.all()], __doc__)


if __name__ == "__main__":
    main()
