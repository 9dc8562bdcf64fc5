"""Orders that are pending, or in a state that we do not know, are sales once the database shows them paid."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from analytics.dataset import Array
from analytics.discovery.findings import Tally
from analytics.discovery.proof.candidates import Candidates
from analytics.discovery.proof.sheets import in_words
from analytics.discovery.query import Condition
from analytics.discovery.sales import Sales
from analytics.discovery.schema import meanings
from analytics.discovery.schema import vocabulary as v

#: A sign of payment is believed if this share of the orders that are surely sales have it.
NEARLY_ALL = 0.9
#: A payment says nothing of a state that is a code, as an order can be paid and then called off.
MAY_BE_PAID = rf"(?!{meanings.NO_SALE}|.*(test|hold|review))[a-z]{{3,}}"


def leave_out_unpaid(candidates: Candidates) -> bool:
    """Gives whether the sales were changed. An invoice is revenue when it is written, so it stays."""
    books = candidates.books
    sales = books.sales
    for tally in books.tallies if not sales.orders.called(v.BILLS) else []:
        unsure = [each for each in tally.doubtful if isinstance(each, str) and meanings.says(MAY_BE_PAID, each)]
        sure = books.counted_orders & ~books.any_row(books.rows.among(tally.expression, tally.doubtful))
        for name, paid, test in _signs_of_payment(candidates) if unsure and sure.any() else []:
            if paid[sure].mean() >= NEARLY_ALL:
                _count_once_paid(sales, tally, unsure, test(sales))
                books.survey.guess(
                    "events", f"An order that is {' or '.join(unsure)} counts once it is paid", f"{name} shows that"
                )
                return True
    return False


def _count_once_paid(sales: Sales, tally: Tally, states: list[str], paid: Condition) -> None:
    assert tally.condition
    sql, found, conditions = sales.survey.sql, sales.survey.found, sales.rows.conditions
    added = [each for each in states if each not in tally.counted]
    either = f"({tally.condition.test} or {sql.among(tally.expression, added)})"
    condition = replace(tally.condition, test=either) if added else tally.condition
    conditions[conditions.index(tally.condition)] = condition
    once_paid = f"({sql.outside(tally.expression, states)} or {paid.test})"
    conditions.append(replace(paid, test=once_paid, why=f"that are {' or '.join(states)} and not paid"))
    doubtful = [each for each in tally.doubtful if each not in states]
    found.tallies[found.tallies.index(tally)] = replace(
        tally, counted=tally.counted + added, condition=condition, doubtful=doubtful
    )
    if not doubtful:
        found.open_choices[:] = [each for each in found.open_choices if each.option != tally.option]


def _signs_of_payment(candidates: Candidates) -> Iterator[tuple[str, Array, Callable[[Sales], Condition]]]:
    """Each with the orders that have it, and a test for it."""
    books, orders = candidates.books, candidates.near.orders
    rows, ref = books.rows, books.sales.rows.ref

    def plainly(test: str, sales: Sales) -> Condition:
        return Condition(test, "")

    for column in (each for each in orders.labels if each.called(f"({v.PAYMENT_STATE})(id)?")):
        words = {each: in_words(books.survey, column, each) for each in rows[column].unique().sort()}
        paid = [each for each, word in words.items() if meanings.says(f"{meanings.PAID}|completed?|.*refunded", word)]
        yield (
            str(column),
            books.any_row(rows.among(column, paid)),
            partial(plainly, books.survey.sql.among(ref(column), paid)),
        )
    for column in (each for each in orders.marks if each.called(f"(date)?(paid|payment|completed){v.WHEN}")):
        yield (
            str(column),
            books.any_row(rows[column].is_not_null().to_numpy()),
            partial(plainly, f"{ref(column)} is not null"),
        )
    for column in (
        each for each in orders.money if each.called(f"(total|amount)?paid(total)?{v.UNIT}") and each.type.is_numeric
    ):
        yield str(column), books.any_row(rows.numbers(column) > 0), partial(plainly, f"{ref(column)} > 0")
    payments = candidates.paid(books.counting(*candidates.terms[:1]))
    for term, sums in payments.items() if len(payments) == 1 else []:
        assert term.related
        yield str(term.related.table), sums > 0, partial(term.related.presence, term.only, True)
