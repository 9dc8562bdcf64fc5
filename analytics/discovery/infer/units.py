"""Whether money is written in whole units or in cents."""

import polars as pl

from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.survey import CENTS, Survey

#: A column of tax with no more values than this may hold rates.
FEW_RATES = 10
#: Whole numbers that are mostly this large are worth a question.
LARGE = 1000


def divisor(survey: Survey, column: Column, nearby: list[Table], listed: Column | None) -> int:
    """What makes whole units of the money that a sale is priced at. `listed` is the catalogue's price."""
    minor = survey.minor_units
    survey.found.used_choices.add("money_unit")
    if survey.choices.money_unit:
        return max(minor, CENTS) if survey.choices.money_unit == "cents" else 1
    if minor == 1 or column.named_in_minor_units:
        return minor
    figures = _whole_figures(survey, column)
    if figures is None or (figures >= CENTS).sum() <= len(figures) / 2:
        return 1
    # Hardly any shop sells only for round thousands of dollars, and many do for round thousands of rupiah.
    is_vast = (figures % LARGE == 0).all() and 2 * (figures >= CENTS * LARGE).sum() > len(figures)
    is_large = 2 * (figures >= LARGE).sum() > len(figures) and not is_vast
    if column.kind != "integer":
        return _asked(survey, column, figures, 1) if is_large and _end_like_cents(figures, rounded=False) else 1
    tables, is_dear = (column.table, *nearby), survey.found.currency in v.DEAR_CURRENCIES
    processor = any(table.named(".*(stripe|paymentintent|processor).*") for table in tables)
    # Tax in whole dollars would have been rounded beyond what any law allows.
    tax = next(filter(None, (survey.samples.measure(table, *v.TAX) for table in tables)), None)
    is_taxed_in_cents = is_dear and tax and tax.kind == "integer" and survey.samples.filled(tax).n_unique() > FEW_RATES
    if is_taxed_in_cents or column.table.named("livemode") or (processor and column.table.named(v.COPIED_FROM_STRIPE)):
        return minor
    on_sale = _whole_figures(survey, listed) if listed and listed.kind == "integer" else None
    likely = processor or is_dear or _end_like_cents(figures)
    likely = likely or (on_sale is not None and _end_like_cents(on_sale))
    if likely and (figures >= CENTS).sum() >= 0.9 * len(figures):
        return _asked(survey, column, figures, minor)
    return _asked(survey, column, figures, 1) if is_large and (is_dear or not survey.found.currency) else 1


def _whole_figures(survey: Survey, column: Column) -> pl.Series | None:
    figures = survey.samples.numbers(column)
    if figures is None or (figures != figures.floor()).any():
        return None
    return figures.filter(figures != 0).abs()


def _asked(survey: Survey, column: Column, figures: pl.Series, assumed: int) -> int:
    if all(choice.option != "money-unit" for choice in survey.found.open_choices):
        question = f"{column} holds whole numbers such as {figures[0]:.0f}. Are they cents or whole units?"
        reading, example = ("cents", "cents (or whole)") if assumed > 1 else ("whole units", "whole (or cents)")
        survey.ask("money-unit", question, reading, example)
    return assumed


def _end_like_cents(amounts: pl.Series, *, rounded: bool = True) -> bool:
    """As 19.99 and its multiples do, or many small prices that are all whole."""
    amounts = amounts.filter(amounts >= CENTS)
    ends = amounts % CENTS
    round_and_small = rounded and len(amounts) >= 10 and (ends == 0).all() and (amounts < 10_000).all()
    return round_and_small or ((ends > 90) | (ends == 49)).sum() >= max(len(amounts), 1) / 2
