"""PayPal's activity: a ledger, in which sales stand among purchases, withdrawals, holds and conversions."""

import polars as pl

from analytics.load.layouts.export import Export, KnownLayout
from analytics.load.layouts.shop import address, numbered
from analytics.load.overlap import Identity

#: Money that comes in as one of these kinds is no sale.
NO_SALE = (
    "refund|reversal|chargeback|hold|release|conversion|deposit|withdraw|transfer|authori[sz]ation|correction|fee"
    "|cart_item|request|invoice_(sent|received|item)|funding|bonus|cash_?back|reserve|loan|capital|credit_card_(dep|with)"
    "|^order$|dispute|settlement|adjustment|buyer_credit"
)
SALE = "payment|checkout|donation|sale|purchase|subscription|invoice|order|paypal_here|zettle|terminal|mass_pay"
GOES_BACK = "refund|reversal|chargeback"
#: These rows only hold money for a while, or are about PayPal's own fees.
NOT_THE_BUYERS = "hold|fee"
STATES = dict.fromkeys(("completed", "cleared", "partially_refunded", "refunded", "reversed", "paid", ""), "paid")
STATES |= dict.fromkeys(("pending", "unclaimed", "uncleared", "held", "on_hold", "processing", "unpaid"), "unpaid")
STATES |= {state: state for state in ("denied", "failed", "canceled", "cancelled", "expired", "voided", "returned")}
CENT = 0.011


def lines(export: Export) -> pl.DataFrame:
    postage = export.number("shipping_and_handling_amount", "postage_and_packaging_amount").fill_null(0)
    rows = pl.DataFrame(
        {
            "order": export.id("transaction_id"),
            "refers_to": export.id("reference_txn_id"),
            "created_at": export.moment("date"),
            "kind": export.word("type", "description"),
            "status": export.word("status").replace(STATES),
            "memo": export.one_of("balance_impact", ("credit", "debit", "memo")) == "memo",
            "email": address(export.text("from_email_address")),
            "paid_to": address(export.text("to_email_address")),
            "name": export.text("name"),
            "country": export.text("country_code", "country"),
            "currency": export.currency("currency"),
            "gross": export.number("gross", "amount", needed=True),
            "shipping": postage + export.number("insurance_amount").fill_null(0),
            "tax": export.number("sales_tax").fill_null(0),
            "product": export.text("item_title"),
        }
    )
    rows = rows.with_columns(order=numbered("order", "row"))
    export.note_zones(export.text("time_zone"))
    kind = pl.col("kind")
    sale = (pl.col("gross") > 0) & ~kind.str.contains(NO_SALE)
    _refuse_unknown(export, rows, sale)
    # A payment that was pending at first has a row for each state.
    sales = rows.filter(sale).sort(pl.col("status") == "paid", ~pl.col("memo")).unique("order", keep="last")
    back = kind.str.contains(GOES_BACK) & ~kind.str.contains(NOT_THE_BUYERS) & (pl.col("status") == "paid")
    refunds = _traced(rows.filter(back & ~pl.col("memo")), sales)
    untraced = refunds.filter(pl.col("sale").is_null() & (pl.col("gross") < 0))
    export.note(untraced, "Left out {} whose sale is not in the export.", "refund")
    export.note(rows.filter(~sale & ~back), "Left out {} of other kinds, such as purchases and withdrawals.", "row")

    sums = refunds.group_by(order="sale").agg(refunded=-pl.col("gross").sum())
    amount, refunded = (
        (pl.col("gross") - pl.col("shipping") - pl.col("tax")).clip(0),
        pl.col("refunded").fill_null(0).clip(0),
    )
    return sales.join(sums, "order", "left").with_columns(
        customer=pl.coalesce("email", "name"),
        amount=amount,
        refunded_amount=pl.min_horizontal(refunded, amount),
        status=pl.when(refunded > pl.col("gross") - CENT).then(pl.lit("refunded")).otherwise("status"),
    )


def _refuse_unknown(export: Export, rows: pl.DataFrame, sale: pl.Expr) -> None:
    """Only on rows that may be a sale or its refund. The rest of the ledger may say anything."""
    kind = pl.col("kind")
    may_count = sale | pl.col("refers_to").is_in(rows.filter(sale)["order"].implode()).fill_null(False)
    strange = may_count & ~kind.str.contains(f"{SALE}|{NO_SALE}")
    export.refuse_unknown(("type", "description"), rows.select(strange).to_series())
    counts = sale | (kind.str.contains(GOES_BACK) & ~kind.str.contains(NOT_THE_BUYERS))
    export.one_of("status", STATES, where=rows.select(counts).to_series())


def _traced(refunds: pl.DataFrame, sales: pl.DataFrame) -> pl.DataFrame:
    """Add the `sale`: the one referred to, directly or through an earlier reversal; else the payee's latest."""
    steps = refunds.unique("order").select(refers_to="order", earlier="refers_to")
    refunds = refunds.join(steps, "refers_to", "left")
    bought = sales.select("created_at", "currency", paid_to="email", latest="order").sort("created_at")
    refunds = refunds.sort("created_at").join_asof(
        bought, on="created_at", by=["paid_to", "currency"], check_sortedness=False
    )
    known = [pl.when(each.is_in(sales["order"].implode())).then(each) for each in map(pl.col, ("refers_to", "earlier"))]
    unreferenced = pl.col("refers_to").is_null() & (pl.col("gross") < 0)
    return refunds.with_columns(sale=pl.coalesce(*known, pl.when(unreferenced).then("latest")))


PAYPAL = KnownLayout(
    name="paypal_activity",
    title="PayPal's activity",
    signature=(
        "gross|amount",
        "type|description",
        "timezone|fee",
        "fromemailaddress|referencetxnid|receiptid",
        "balance|net",
    ),
    # The payer's account has the same id, with the opposite sign.
    identity=Identity(("transactionid", "gross|amount"), state="status"),
    lines=lines,
)
