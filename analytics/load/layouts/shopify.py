"""Shopify's orders: a row for each line, with the order's own values on its first row only."""

import polars as pl

from analytics.load.layouts.export import Export, KnownLayout
from analytics.load.layouts.shop import address, of_order, share_of
from analytics.load.overlap import Identity
from analytics.load.typed import FILE

#: The states in which the money came, or is held for the shop. A partial refund is taken off the lines.
PAID = ("paid", "partially_paid", "partially_refunded", "authorized")
STATES = dict.fromkeys(PAID, "paid") | {"due": "pending", "overdue": "pending"}
STATES |= {state: state for state in ("pending", "unpaid", "refunded", "voided", "expired")}
#: A phone number is the same with or without its country's prefix.
SUBSCRIBER_DIGITS = 9
CENT = 0.011


def lines(export: Export) -> pl.DataFrame:
    rows = pl.DataFrame(
        {
            "order": export.id("name", needed=True),
            "created_at": export.moment("created_at"),
            "email": address(export.text("email")),
            "name": export.text("billing_name", "shipping_name"),
            "country": export.text("billing_country", "shipping_country"),
            "state": export.one_of("financial_status", STATES).replace("", None),
            "cancelled": export.has_moment("cancelled_at"),
            "currency": export.currency("currency"),
            "subtotal": export.number("subtotal"),
            "shipping": export.number("shipping"),
            "tax": export.number("taxes"),
            "total": export.number("total"),
            "discount": export.number("discount_amount"),
            "refunded": export.number("refunded_amount"),
            "title": export.text("lineitem_name", needed=True),
            "quantity": export.number("lineitem_quantity", needed=True),
            "price": export.number("lineitem_price", needed=True),
            "line_discount": export.number("lineitem_discount").fill_null(0),
            "shipped": export.flag("lineitem_requires_shipping").fill_null(False),
        }
    )
    rows = _told_apart(export, rows)
    rows = rows.with_columns(of_order(name) for name in ("email", "state", "subtotal", "discount", "refunded"))
    if rows["state"].count():
        export.refuse(
            "name", rows["state"].is_null() & rows["subtotal"].is_null(), "but that order's first row is missing"
        )
    state = pl.col("state").replace(STATES).fill_null("paid")
    rows = rows.with_columns(
        customer=_customers(export, rows),
        status=pl.when(pl.col("cancelled").any().over("order")).then(pl.lit("cancelled")).otherwise(state),
        product=pl.col("title").str.replace("(?s)^(.+) - .*$", "$1"),
    )
    return _priced(export, rows)


def _told_apart(export: Export, rows: pl.DataFrame) -> pl.DataFrame:
    """Every shop counts from #1001. A later order with a number that is taken becomes #1001 (2)."""
    if rows.filter(pl.col("state").is_not_null())["order"].is_unique().all() and len(export.table.files) == 1:
        return rows
    rows = rows.with_columns(file=export.table.rows[FILE])
    moment = pl.col("created_at")
    several = moment.filter(pl.col("state").is_not_null()).n_unique().over("order", "file") > 1
    rows = rows.with_columns(begun=pl.when(several).then(moment).otherwise(moment.min().over("order", "file")))
    rows = rows.with_columns(turn=pl.struct("begun", "file").rank("dense").over("order"))
    again = pl.col("turn") > 1
    export.note(
        rows.filter(again).unique(["order", "turn"]),
        "Kept {} with the number of a different order, as from another shop. Such a number ends in (2).",
        "order",
    )
    return rows.with_columns(order=pl.when(again).then(pl.format("{} ({})", "order", "turn")).otherwise("order"))


def _customers(export: Export, rows: pl.DataFrame) -> pl.Series:
    """The address; else the one that was given with this phone number; else the number."""
    if not rows["email"].has_nulls():
        return rows["email"]
    unrounded = [name for name in ("phone", "billing_phone", "shipping_phone") if name not in export.table.faults]
    phones = export.id(*unrounded if rows["email"].count() else ("phone", "billing_phone", "shipping_phone"))
    people = rows.select("order", "email", phone=phones.str.replace_all(r"\D", ""))
    people = people.with_columns(of_order("phone")).with_columns(line=pl.col("phone").str.tail(SUBSCRIBER_DIGITS))
    by_phone = pl.coalesce(pl.col("email").min(), pl.col("phone").max()).over("line")
    real = pl.col("line").str.contains("[1-9].{5}")
    return people.select(pl.coalesce("email", pl.when(real).then(by_phone))).to_series()


def _priced(export: Export, rows: pl.DataFrame) -> pl.DataFrame:
    """Subtotal has the last word: Discount Amount may include free shipping, and an edit leaves removed lines in."""
    gross = pl.col("price") * pl.col("quantity")
    tip = pl.col("title").str.to_lowercase().eq_missing("tip") & ~pl.col("shipped")
    gift_card = pl.col("product").str.contains(r"(?i)\b(e-?)?gift ?card$").fill_null(False) & ~pl.col("shipped")
    tips = (gross * tip).sum().over("order")
    reckoned = (gross * ~tip).sum().over("order") - pl.coalesce("discount", pl.col("line_discount").sum().over("order"))
    without_tip = (pl.col("subtotal") - reckoned).abs() < CENT
    goods = pl.when(without_tip).then("subtotal").otherwise(pl.col("subtotal") - tips).fill_null(reckoned)
    rows = rows.with_columns(
        is_tip=tip, tip=tips, gift_card=gift_card, goods=goods.clip(0), differs=(goods - reckoned).abs() > CENT
    )
    sales = rows.filter(status="paid")
    export.note(
        sales.filter("differs").unique("order"), "In {}, lines less discounts are not Subtotal, which counts.", "order"
    )
    export.note(sales.filter("is_tip"), "Left out {}.", "tip")
    export.note(sales.filter("gift_card"), "Left out {} sold. The money counts when it is spent.", "gift card")

    included = (pl.col("total") - pl.col("subtotal") - pl.col("shipping")).abs() < CENT
    export.note(
        sales.filter(included & (pl.col("tax") > 0)), "In {} the prices include tax, and so does revenue.", "order"
    )
    rows = rows.with_columns(tax=pl.when(included).then(0).otherwise("tax"))

    weight = (gross - pl.col("line_discount")).clip(0)
    refunded = pl.min_horizontal(pl.col("refunded").fill_null(0).abs(), "goods")  # The rest was tax and shipping.
    rows = rows.filter(~pl.col("is_tip"))
    rows = rows.with_columns(amount=share_of(pl.col("goods"), weight), refunded_amount=share_of(refunded, weight))
    return rows.filter(~pl.col("gift_card"))


SHOPIFY = KnownLayout(
    name="shopify_orders",
    title="Shopify's orders",
    signature=("name|financialstatus", "lineitem(quantity|name)", "lineitem(price|sku|discount)"),
    identity=Identity(
        ("name",), serial="id", moment="createdat", buyer="email", state="financialstatus", refunded="refundedamount"
    ),
    lines=lines,
)
