"""The files of the Instacart Market Basket Analysis competition."""

from datetime import datetime
from pathlib import Path

import polars as pl

from analytics.errors import AnalyticsError
from analytics.load.delimited import Sheet, read_sheet
from analytics.load.target import Layout
from analytics.wording import counted

#: The files have no dates. Every user's last order with lines is put in the week that starts on this Sunday.
LAST_WEEK = datetime(2017, 4, 23)
LINES = ("order_id", "product_id", "add_to_cart_order")
ORDERS = ("order_id", "user_id", "order_number", "order_dow", "order_hour_of_day", "days_since_prior_order")
DEFINITIONS = {
    "users": "id integer primary key",
    "departments": "id integer primary key, name text",
    "aisles": "id integer primary key, name text",
    "products": "id integer primary key, name text, aisle_id integer, department_id integer",
    "orders": "id integer primary key, user_id integer not null, number integer not null, ordered_at datetime not null",
    "order_products": "order_id integer not null, product_id integer not null, position integer not null",
}
TABLES = set(DEFINITIONS)
CONFIG = '''
[users]
sql = "select id from users"

[events]
# The times are rebuilt from the days between orders. The gaps are real, up to 30 days; the dates are not.
sql = """
select o.user_id, o.ordered_at as occurred_at, o.id as order_id, l.product_id as item_id, l.position
from orders o
join order_products l on l.order_id = o.id
"""

[items]
sql = """
select p.id, p.name, d.name as category, a.name as subcategory
from products p
left join departments d on d.id = p.department_id
left join aisles a on a.id = p.aisle_id
"""
'''


def read(folder: Path) -> Layout:
    if not folder.is_dir():
        raise AnalyticsError(f"There is no folder at {folder}. Give the one that holds orders.csv.")
    line_files = [file for part in ("prior", "train") if (file := _find(folder, f"order_products__{part}"))]
    files = {name: _require(folder, name) for name in ("orders", "products", "aisles", "departments")}
    line_files = line_files or [_require(folder, "order_products__prior")]

    frames = {
        f"{name}s": _labels(read_sheet(files[f"{name}s"], (f"{name}_id", name)), name)
        for name in ("department", "aisle")
    }
    frames["products"] = _products(
        read_sheet(files["products"], ("product_id", "product_name", "aisle_id", "department_id"))
    )
    orders = _orders(read_sheet(files["orders"], ORDERS))
    lines = pl.concat(_lines(read_sheet(file, LINES, may_be_empty=file != line_files[0])) for file in line_files)
    known = lines.filter(pl.col("order_id").is_in(orders["id"].implode()))
    if known.is_empty():
        raise AnalyticsError(f"No line of {line_files[0]} belongs to an order in {files['orders']}. Check the files.")
    orders = orders.with_columns(has_lines=pl.col("id").is_in(known["order_id"].unique().implode()))
    frames["orders"] = _dated(orders)
    frames["order_products"] = known
    frames["users"] = orders.select(id=pl.col("user_id").unique().sort())

    unlisted = known.filter(~pl.col("product_id").is_in(frames["products"]["id"].implode())).height
    remarks = (
        (orders.height - frames["orders"].height, "Left out {} with no lines, as Kaggle's test orders are.", "order"),
        (lines.height - known.height, "Left out {} whose order is not in the orders file.", "line"),
        (unlisted, "Kept {} whose product is not in the products file.", "line"),
    )
    notes = [sentence.format(counted(count, noun)) for count, sentence, noun in remarks if count]
    notes.append("The files have no dates: times are rebuilt from the day gaps, so churn cannot be read from them.")
    sizes = {"users": "users", "orders": "orders", "events": "order_products", "items": "products"}
    return Layout(frames, DEFINITIONS, CONFIG, {name: frames[table].height for name, table in sizes.items()}, notes)


def _find(folder: Path, name: str) -> Path | None:
    return next((file for ending in (".csv", ".csv.gz") if (file := folder / f"{name}{ending}").is_file()), None)


def _require(folder: Path, name: str) -> Path:
    if file := _find(folder, name):
        return file
    raise AnalyticsError(f"{folder} has no {name}.csv or {name}.csv.gz. Unpack all of Kaggle's files into it.")


def _labels(sheet: Sheet, name: str) -> pl.DataFrame:
    return pl.DataFrame({"id": sheet.key(f"{name}_id"), "name": sheet.rows[name]})


def _products(sheet: Sheet) -> pl.DataFrame:
    groups = [sheet.whole(name, optional=True) for name in ("aisle_id", "department_id")]
    return pl.DataFrame([sheet.key("product_id").alias("id"), sheet.rows["product_name"], *groups])


def _lines(sheet: Sheet) -> pl.DataFrame:
    return pl.DataFrame([sheet.whole(name) for name in LINES])


def _orders(sheet: Sheet) -> pl.DataFrame:
    orders = pl.DataFrame(
        {
            "id": sheet.key("order_id"),
            "user_id": sheet.whole("user_id"),
            "number": sheet.whole("order_number"),
            "weekday": sheet.whole("order_dow", high=6),
            "hour": sheet.whole("order_hour_of_day", high=23),
            "gap": sheet.whole("days_since_prior_order", high=3650, optional=True),
        }
    )
    sheet.refuse(
        ~orders.select(pl.struct("user_id", "number").is_first_distinct()).to_series(),
        "order_number",
        "which this user has twice",
    )
    later = pl.col("number") > pl.col("number").min().over("user_id")
    gapless = orders.select(later & pl.col("gap").is_null()).to_series()
    sheet.refuse(gapless, "days_since_prior_order", "but this is not the user's first order")
    return orders


def _dated(orders: pl.DataFrame) -> pl.DataFrame:
    orders = orders.sort("user_id", "number").with_columns(day=pl.col("gap").fill_null(0).cum_sum().over("user_id"))
    orders = orders.filter("has_lines").with_columns(
        day=pl.col("day") + (pl.col("weekday") - pl.col("day")).last().over("user_id"),
        place=pl.int_range(pl.len()).over("user_id"),
    )
    # Orders of one day may share an hour, or go back in it. Each must still follow the one before.
    second = (pl.col("day") * 24 + pl.col("hour")) * 3600
    rising = (second - pl.col("place")).cum_max().over("user_id") + pl.col("place")
    return orders.select("id", "user_id", "number", ordered_at=pl.lit(LAST_WEEK) + pl.duration(seconds=rising))
