"""What a line's columns of money mean, judged by their names and sampled values."""

import polars as pl

from analytics.db import values
from analytics.discovery.infer.activity import Activity
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column
from analytics.discovery.schema.samples import Samples


def figures(samples: Samples, column: Column | None) -> pl.Series:
    if column is None:
        return pl.Series([1.0])
    sample = samples.of(column)
    sample = sample.str.strip_suffix("%") if sample.dtype == pl.String else sample
    return values.numbers(sample, str(column)).fill_null(0)


def price_and_total(
    samples: Samples, activity: Activity, quantity: Column | None
) -> tuple[Column | None, Column | None]:
    measure, detail = samples.measure, activity.detail
    price, total = measure(detail, *v.PRICE), measure(detail, *v.LINE_TOTAL)
    if total and quantity and total in detail.named(*v.PRICE):
        # An item_price or sale_price is for one unit, unless a unit price beside it multiplies up to it.
        unit = measure(detail, f"unitprice{v.UNIT}|price(each|(per)?unit){v.UNIT}")
        gaps = figures(samples, total) - figures(samples, unit) * figures(samples, quantity)
        if unit and (gaps.abs() < 0.011).sum() > 0.9 * len(gaps):
            return unit, total
        total = measure(detail, *(f"(?!(item|sale|purchase)price)({each})" for each in v.LINE_TOTAL))
    if activity.lines and not total and (not price or price.called(v.COST_OR_RATE)):
        price = measure(detail, v.ANY_PRICE, v.LIST_PRICE, v.REDUCED_PRICE) or price
        total = None if price else measure(detail, v.ANY_TOTAL)
    return price, total


def reduced_price(samples: Samples, price: Column) -> Column | None:
    """A discount_price that is a small part of the price is an amount off it, not what was paid."""
    reduced = samples.measure(price.table, v.REDUCED_PRICE)
    if reduced is None or reduced is price:
        return None
    shares = (figures(samples, reduced) / figures(samples, price)).filter(figures(samples, reduced) > 0)
    return reduced if shares.is_between(0.5, 1).sum() > len(shares) / 2 else None


def includes_tax(samples: Samples, total: Column, price: Column, quantity: Column | None) -> bool:
    tax = samples.measure(total.table, *v.TAX)
    if tax is None:
        return False
    excess = figures(samples, total) - figures(samples, price) * figures(samples, quantity)
    if discount := samples.measure(total.table, *v.DISCOUNT):
        excess += figures(samples, discount)
    taxed = figures(samples, tax) != 0
    return taxed.any() and ((excess - figures(samples, tax)).abs() < 0.011).filter(taxed).sum() > taxed.sum() / 2
