"""Square's item sales in detail: a whole row for each line, in which a refund is negative."""

import polars as pl

from analytics.load.layouts.export import Export, KnownLayout
from analytics.load.overlap import Identity


def lines(export: Export) -> pl.DataFrame:
    rows = pl.DataFrame(
        {
            "order": export.id("transaction_id", needed=True),
            "created_at": export.moment("date"),
            "customer": export.id("customer_id"),
            "name": export.text("customer_name").str.strip_chars(", ").replace("", None),
            "product": export.text("item", needed=True),
            "category": export.text("category").replace("None", None),
            "quantity": export.number("qty", needed=True),
            "amount": export.number("net_sales", needed=True),
            "tax": export.number("tax"),
            "currency": export.currency("currency"),
            "refund": export.one_of("event_type", ("payment", "refund")) == "refund",
            "gift_card": export.word("itemization_type") == "gift_card",
        }
    )
    export.note_zones(export.text("time_zone"))
    export.note(rows.filter("gift_card"), "Left out {} sold. The money counts when it is spent.", "gift card")
    # A refund may bear its sale's id, but has its own date.
    order = pl.when("refund").then(pl.format("{} refund {}", "order", "created_at")).otherwise("order")
    signed = (
        pl.when("refund").then(-pl.col(name).abs()).otherwise(name).alias(name) for name in ("quantity", "amount")
    )
    rows = rows.filter(~pl.col("gift_card")).with_columns(*signed, order=order)
    return rows.with_columns(pl.col("tax").sum().over("order"))


SQUARE = KnownLayout(
    name="square_items",
    title="Square's item sales",
    signature=("pricepointname|itemizationtype", "netsales|grosssales", "transactionid"),
    identity=Identity(("transactionid", "date")),
    lines=lines,
)
