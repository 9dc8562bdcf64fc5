"""Etsy's order items: a whole row for each line. Transaction ID is the line, and Order ID the order."""

import polars as pl

from analytics.load.dates import MONTH_FIRST
from analytics.load.layouts.export import Export, KnownLayout
from analytics.load.layouts.shop import share_of
from analytics.load.overlap import Identity

BUYER = r"^(?P<name>.*?) ?\((?P<login>[^()]+)\)$"


def lines(export: Export) -> pl.DataFrame:
    buyer, title = export.text("buyer"), export.text("item_name")
    parts = buyer.str.extract_groups(BUYER).struct.unnest()
    quantity, total = export.number("quantity", needed=True), export.number("item_total")
    rows = pl.DataFrame(
        {
            "order": export.id("order_id", needed=True),
            "created_at": export.moment("sale_date"),
            "customer": parts["login"].fill_null(buyer),
            "name": parts["name"].replace("", None),
            "country": export.text("ship_country", "delivery_country"),
            "currency": export.currency("currency"),
            "product": export.id("listing_id").fill_null(title),
            "product_name": title,
            "quantity": quantity,
            "gross": total.fill_null(export.number("price", needed=True) * quantity) if total.has_nulls() else total,
            "shipping": export.number("order_shipping", "order_delivery"),
            "tax": export.number("order_sales_tax"),
            "coupon": export.number("discount_amount").abs(),
            "in_person": export.number("in_person_discount").abs(),
        }
    )
    # A discount is the whole order's, whether it stands on one line or on each.
    discount = sum(pl.col(name).unique().sum().over("order") for name in ("coupon", "in_person"))
    goods = (pl.col("gross").sum().over("order") - discount).clip(0)
    export.table.notes.append("Etsy's order items show no refunds, so none are taken off.")
    return rows.with_columns(pl.col("shipping", "tax").max().over("order"), amount=share_of(goods, pl.col("gross")))


ETSY = KnownLayout(
    name="etsy_order_items",
    title="Etsy's order items",
    signature=("saledate", "listingid", "transactionid", "itemtotal|listingstype"),
    identity=Identity(("transactionid",), serial="orderid"),
    lines=lines,
    usual_date_order=MONTH_FIRST,
)
