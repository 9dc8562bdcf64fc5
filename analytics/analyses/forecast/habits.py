"""A few words on each customer's habit and silence."""

import numpy as np
import polars as pl

from analytics.analyses.forecast.customers import Customers


def reasons(customers: Customers) -> pl.Series:
    """Such as "usually orders every 12 days; silent for 60"."""
    facts = pl.DataFrame(
        {
            "repeats": customers.repeats,
            "once": customers.orders == 1,
            "silence": customers.silence,
            "gap": np.rint(customers.span / np.maximum(customers.repeats, 1)).astype(np.int64),
        }
    )
    today, daily = pl.col("silence") == 0, pl.col("gap") == 1
    ago = pl.when(today).then(pl.lit("in the last day")).otherwise(pl.format("{} ago", _days("silence")))
    silence = pl.when(daily).then(_days("silence")).otherwise(pl.col("silence").cast(pl.String))
    since = pl.when(today).then(pl.format("ordered {}", ago)).otherwise(pl.format("silent for {}", silence))
    reason = (
        pl.when("once")
        .then(pl.format("ordered once, {}", ago))
        .when(pl.col("repeats") == 0)
        .then(pl.format("ordered on one day only, {}", ago))
        .when(pl.col("repeats") == 1)
        .then(pl.format("came back once, after {}; {}", _days("gap"), since))
        .when(daily)
        .then(pl.format("usually orders daily; {}", since))
        .otherwise(pl.format("usually orders every {} days; {}", "gap", since))
    )
    return facts.select(reason).to_series()


def _days(count: str) -> pl.Expr:
    return pl.when(pl.col(count) == 1).then(pl.lit("1 day")).otherwise(pl.format("{} days", count))
