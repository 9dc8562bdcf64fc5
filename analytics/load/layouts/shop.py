"""The plain tables that every known export becomes, which discovery reads like those of any shop."""

import polars as pl

from analytics.dataset import Frames
from analytics.load.words import folded

#: What a layout may give beside each line's `order` and `product`. An order's values may be on one line only.
CUSTOMER = ("email", "name", "country")
CHARGES = ("shipping", "tax", "tip")
ORDER = ("customer", "created_at", "status", "currency", *CHARGES)
#: `amount` is for the whole line, after discounts and before refunds, without tax and shipping.
LINE = ("quantity", "amount", "refunded_amount")
PRODUCT = ("product_name", "category")
KEYS = {
    "id": "primary key",
    "customer_id": "references customers (id)",
    "order_id": "not null references orders (id)",
    "product_id": "references products (id)",
}


def share_of(whole: pl.Expr, weight: pl.Expr) -> pl.Expr:
    """A line's part of what is known only for its order. Lines with no weight at all share alike."""
    weights = weight.sum().over("order")
    return whole * pl.when(weights != 0).then(weight / weights).otherwise(1 / pl.len().over("order"))


def of_order(name: str) -> pl.Expr:
    return pl.col(name).drop_nulls().first().over("order")


def numbered(name: str, noun: str) -> pl.Expr:
    """An id for the rows that have none."""
    return pl.col(name).fill_null(pl.format(noun + " {}", pl.int_range(1, pl.len() + 1)))


def address(email: pl.Series) -> pl.Series:
    return folded(email).set(~email.str.contains("@", literal=True).fill_null(False), None)


def plain_tables(lines: pl.DataFrame) -> Frames:
    """A column with no values or only zeros is left out, and so are the products if there are none."""

    def held(*names: str) -> list[str]:
        return [name for name in names if name in lines.columns and lines[name].count()]

    lines = lines.with_columns(of_order(name) for name in held(*ORDER)).sort("created_at", "order", maintain_order=True)
    lines = lines.drop(name for name in held("refunded_amount", *CHARGES) if not lines[name].abs().sum())
    lines = lines.with_columns(pl.col(held("refunded_amount", *CHARGES)).fill_null(0))

    def latest(key: str, *names: str) -> pl.DataFrame:
        groups = lines.drop_nulls(key).group_by(pl.col(key).alias("id"), maintain_order=True)
        return groups.agg(pl.col(held(*names)).drop_nulls().last())

    tables = {
        "customers": latest("customer", *CUSTOMER),
        "orders": latest("order", *ORDER).rename({"customer": "customer_id"}, strict=False),
    }
    money = [pl.col(name).round(6) for name in held("amount", "refunded_amount")]
    if not held("product"):
        sums = lines.group_by(id="order").agg(pl.col(held("amount", "refunded_amount")).sum())
        return tables | {"orders": tables["orders"].join(sums, "id", maintain_order="left").with_columns(money)}
    order_lines = lines.select(pl.col("order").alias("order_id"), pl.col("product").alias("product_id"), *held(*LINE))
    products = latest("product", *PRODUCT)
    name = pl.coalesce(*held("product_name"), "id").alias("name")
    return tables | {
        "order_lines": order_lines.with_columns(money).rename({"amount": "line_total"}),
        "products": products.select("id", name, *held("category")),
    }
