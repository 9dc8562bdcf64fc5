"""Stripe's payments: a row for each attempt, failures included, in whole units."""

import polars as pl

from analytics.load.layouts.export import Export, KnownLayout
from analytics.load.layouts.shop import address, numbered
from analytics.load.overlap import Identity

#: What went back is taken off, so a payment that was refunded or disputed in part still counts.
PAID = ("", "paid", "succeeded", "captured", "partially_refunded", "partial_refund", "disputed", "dispute_won")
STATES = dict.fromkeys((*PAID, "dispute_lost", "lost"), "paid")
STATES |= dict.fromkeys(("uncaptured", "authorized", "requires_capture", "pending", "processing"), "unpaid")
STATES |= dict.fromkeys(("blocked", "requires_payment_method", "requires_action", "requires_confirmation"), "failed")
STATES |= {state: state for state in ("refunded", "failed", "canceled", "cancelled", "incomplete", "expired")}
UNDECIDED = ("needs_response", "under_review", "warning_needs_response", "warning_under_review")
DISPUTES = (*UNDECIDED, "won", "lost", "warning_closed", "charge_refunded", "prevented")
#: Stripe's own descriptions, and those with the number of an order or an invoice.
NO_PRODUCT = (
    r"(?i)^(subscription( (creation|update|cycle))?|payment|charge)$|^(payment for )?invoice\b|@"
    r"|\b(order|invoice|booking|receipt|payment)\b\W*(no\W*|id\W*)?\w*\d|#\w*\d{3}|\b(cs|pi|ch|in|sub|cus)_\w+"
)
CENT = 0.011


def lines(export: Export) -> pl.DataFrame:
    rows = pl.DataFrame(
        {
            "order": export.id("id", "payment_intent_id"),
            "created_at": export.moment("created_date_utc", "created_utc", "created_date", "created"),
            "customer_id": export.id("customer_id"),
            "email": address(export.text("customer_email")),
            "name": export.text("customer_name", "card_name", "shipping_name"),
            "country": export.text("card_address_country", "shipping_address_country", "card_issue_country"),
            "state": export.one_of("status", STATES),
            "uncaptured": export.flag("captured").eq_missing(False),
            "test": (
                export.one_of("mode", ("live", "test", "sandbox")).is_in(["test", "sandbox"])
                | export.flag("livemode").eq_missing(False)
            ),
            "description": export.text("description"),
            "charged": export.number("amount", needed=True),
            "charged_in": export.currency("currency"),
            "refunded": export.number("amount_refunded").fill_null(0),
            "converted": export.number("converted_amount"),
            "converted_to": export.currency("converted_currency"),
            "converted_refund": export.number("converted_amount_refunded"),
            "disputed": export.number("disputed_amount"),
            "dispute": export.one_of("dispute_status", (*DISPUTES, *(f"dispute_{each}" for each in DISPUTES))),
        }
    )
    # An attempt that never became a charge has no id.
    rows = rows.with_columns(order=numbered("order", "attempt"))
    export.refuse("id", ~rows["order"].is_first_distinct(), "which an earlier line has too")
    rows = rows.with_columns(customer=_customer(), **_money())
    state = pl.col("state").replace(STATES)
    undone = (pl.col("refunded_amount") > pl.col("amount") - CENT) & (pl.col("amount") > 0)
    status = (
        pl.when("test")
        .then(pl.lit("test"))
        .when(~state.is_in(["paid", "refunded"]))
        .then(state)
        .when("uncaptured")
        .then(pl.lit("unpaid"))
        .when(undone & pl.col("lost"))
        .then(pl.lit("chargeback"))
        .when(undone | ((state == "refunded") & (pl.col("refunded_amount") == 0)))
        .then(pl.lit("refunded"))
        .otherwise(pl.lit("paid"))
    )
    rows = rows.with_columns(
        status=status, product=pl.when(~pl.col("description").str.contains(NO_PRODUCT)).then("description")
    )
    if rows.filter(status="paid")["product"].count():  # Beside other products, the subscription is one.
        subscription = pl.col("description").str.contains("(?i)^subscription")
        rows = rows.with_columns(pl.col("product").fill_null(pl.when(subscription).then(pl.lit("Subscription"))))
    return rows


def _customer() -> pl.Expr:
    """Payment links give no id, or a guest's. Such a row belongs to the customer with its address."""
    own_id = pl.when(~pl.col("customer_id").str.starts_with("gcus_")).then("customer_id")
    by_address = pl.when(pl.col("email").is_not_null()).then(own_id.min().over("email"))
    return pl.coalesce(own_id, by_address, "email", "customer_id")


def _money() -> dict[str, pl.Expr]:
    """In the account's currency where the export has it. A dispute is in the currency of its charge."""
    converts = (pl.col("converted") != 0) & pl.col("converted_to").is_not_null()
    amount = pl.when(converts).then("converted").otherwise("charged")
    rate = (amount / pl.col("charged")).fill_nan(1)
    refunded = pl.coalesce(pl.when(converts).then("converted_refund"), pl.col("refunded") * rate).abs()
    # The rate may have moved, so a whole refund is told in the currency of the charge.
    refunded = pl.when(pl.col("refunded").abs() >= pl.col("charged")).then(amount).otherwise(refunded)
    untold = (pl.col("dispute") == "") & (pl.col("disputed") != 0) & (pl.col("state") != "dispute_won")
    lost = (pl.col("dispute").str.ends_with("lost") | pl.col("state").str.ends_with("lost") | untold).fill_null(False)
    taken_back = pl.when(lost).then(pl.coalesce("disputed", "charged").abs() * rate).otherwise(0)
    return {
        "amount": amount,
        "refunded_amount": pl.min_horizontal(refunded + taken_back, amount),
        "currency": pl.when(converts).then("converted_to").otherwise("charged_in"),
        "lost": lost,
    }


STRIPE = KnownLayout(
    name="stripe_payments",
    title="Stripe's payments",
    signature=("amountrefunded", "customer(id|email)", "created(date)?utc|convertedamount|sellermessage"),
    identity=Identity(("id",), moment="created(date)?(utc)?", state="status", refunded="amountrefunded"),
    lines=lines,
)
