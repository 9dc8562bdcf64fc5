"""Doubts that the figures raise: totals that differ, refunds that do not fit, and money that is not used."""

from collections.abc import Iterator

import numpy as np

from analytics.blanks import GUEST_IDS
from analytics.dataset import Array
from analytics.db import values
from analytics.discovery.proof.books import Books
from analytics.discovery.proof.case import HALF_A_CENT, Case, Finding
from analytics.discovery.proof.search import choices_of
from analytics.discovery.proof.sheets import is_money
from analytics.discovery.sales import Term
from analytics.discovery.schema import meanings
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column
from analytics.discovery.survey import CENTS

#: Refunds that are this many times their sales, or all this many times smaller, are in another unit.
TOO_LARGE, TOO_SMALL = 10, 50
#: An item has so many times more prices under the wrong reading than under the right one.
TELLING = 1.5
MOST_UNITS = 1000
COUNTS = "|".join([*v.QUANTITY, ".*(seat|ticket|night|day|hour|guest|person|people|adult|passenger|room)"])


def emptiness(case: Case) -> Iterator[Finding]:
    books = case.books
    if not case.sales.are_sales:
        return
    if not (case.before_refunds.any() or case.sales.loose):
        yield "No sale that counts has any money", case.counted
    yield from ownerless(books)
    rows = books.counted[: books.rows.height]
    if "item_id" in books.rows and 2 * books.rows["item_id"].filter(rows).null_count() > rows.sum():
        yield "Most sales have no item", case.counted


def ownerless(books: Books) -> Iterator[Finding]:
    users = values.text(books.rows["user_id"]).filter(books.counted[: books.rows.height]).drop_nulls()
    if users.is_in(GUEST_IDS).all():
        yield "No sale belongs to a user", books.counted_orders


def totals(case: Case) -> Iterator[Finding]:
    books, candidates, total = case.books, case.candidates, case.total
    if total and not total.holds:
        yield f"Our figure, even with tax and shipping, is not {total.total}", total.off
        return
    charges, due = books.counting(*candidates.charges), total.sums if total else case.before_refunds
    others = {
        str(each): books.counting(each) + charges
        for each in candidates.totals
        if each.column not in case.sales.understood | {case.terms[0].column} - {None}
    }
    if paid := candidates.paid(due):
        others[" plus ".join(map(str, paid))] = np.where(
            _paid_elsewhere(case, paid), case.before_refunds, np.sum([*paid.values()], axis=0)
        )
    for name, sums in others.items():
        short = (sums < case.before_refunds) & ~books.agree(sums, case.before_refunds)
        yield f"{name} is less than our figure", case.in_full & short
    if total and not any(books.agree(each, due)[case.counted].mean() > 0.5 for each in paid.values()):
        yield from _unseen_discounts(case)


def _paid_elsewhere(case: Case, payments: dict[Term, Array]) -> Array:
    """The orders whose state says that they are sales, although the payments on record fall short.

    Cash at the door and the rest of a deposit are often not recorded. A payment that was tried and failed is different.
    """
    books = case.books
    tried = [books.with_rows_in(each.related) for each in payments if each.related]
    has_own_total = bool(case.total and not case.total.total.related)
    in_part = np.any([each > 0 for each in payments.values()], axis=0) & has_own_total
    unrecorded = case.in_state(f"(?!({meanings.WAITING})$).*") & (in_part | ~np.any(tried, axis=0))
    return np.asarray(unrecorded | (case.in_state(meanings.HANDED_OVER) & has_own_total))


def _unseen_discounts(case: Case) -> Iterator[Finding]:
    """A total may be only the sum of the lines, with the discount still to come off."""
    books, figures = case.books, case.candidates.all
    taken = books.counting(*(each for each in case.terms[1:] if not each.is_refund)) < 0
    charges = case.candidates.charged
    # Our figure may hold some of the charges, which the price before the discount would not.
    nets = case.before_refunds - choices_of(len(charges))[: 1 + len(charges)] @ charges
    for column, sums in _unused(case).items():
        if column.stands_for(v.COMES_OFF) and (discounted := case.counted & (sums != 0)).any():
            plain = case.counted & ~discounted
            seen = [taken]
            for before in figures.values():
                for net in nets:
                    seen += [books.agree(before + sign * sums, net) for sign in (1, -1)]
                    if plain.any() and books.agree(before, net)[plain].all():
                        seen.append(np.abs(before) > np.abs(net) + HALF_A_CENT)
            yield f"Nothing shows that {column} is taken off", discounted & ~np.any(seen, axis=0)


def refunds(case: Case) -> Iterator[Finding]:
    taken = [each for each in case.terms if each.is_refund]
    back = -case.books.counting(*(each.in_full for each in taken))
    paid = np.maximum(case.before_refunds, case.total.sums if case.total else 0)
    given = back > 0
    too_small = given & (given.sum() > 2) & (back * TOO_SMALL < paid)[given].all()
    other_unit = too_small | ((back > TOO_LARGE * paid) & (paid > 0))
    for each in (each for each in taken if each.column and each.absolute):
        figures = (case.books.children(each.related).rows if each.related else case.books.rows).numbers(each.column)
        if (
            figures.min(initial=0) < 0 < figures.max(initial=0)
            and not each.only
            and not (each.related and each.related.table.called(v.PAYMENTS))
        ):
            yield f"{each.column} is taken off whatever its sign", given
        if each.column and each.column.kind == "integer" and each.divisor == 1 and (case.before_refunds % 1).any():
            other_unit |= back >= CENTS
    yield "Refunds seem to be in another unit than their sales", other_unit
    beyond = given & (back > paid) & ~case.books.agree(back, paid)
    yield "Refunds take sales below zero", (beyond | (given & (case.ours < -case.books.leeway))) & ~other_unit
    for column in (each for sheet in case.near.own for each in sheet.numbers if each not in case.explained):
        if column.called(meanings.UNDONE):
            yield f"{column} is not taken off", case.in_full & case.having(case.books.rows.numbers(column) != 0)
    for table in [] if taken else case.near.untraced:
        yield f"{table} is not taken off, as nothing links it to a sale", case.counted


def quantities(case: Case) -> Iterator[Finding]:
    """Where no total shows whether a price is for one or for all, the same item's prices may."""
    rows, price = case.books.rows, case.terms[0]
    if case.total or not price.column or price.per_order or "item_id" not in rows:
        return
    items, money = rows["item_id"].to_frame("item"), rows.numbers(price.column)

    def variety(figures: Array) -> int:
        return items.with_columns(figure=figures.round(2)).n_unique()

    for count in (case.near.lines or case.near.orders).numbers:
        units = rows.numbers(count)
        if is_money(count) or not 1 < units.max() <= MOST_UNITS or variety(units) < TELLING * items.n_unique():
            continue
        each = np.divide(money, units, out=money.copy(), where=units != 0)
        if count in price.factors and TELLING * variety(each) <= variety(money):
            yield (
                f"{price.column} seems to be for the whole line, as it rises with {count.name}",
                case.having(units > 1),
            )
        if len(price.factors) == 1 and count.called(COUNTS) and TELLING * variety(money) <= variety(each):
            yield (
                f"{price.column} seems to be for one, as it stays the same whatever {count.name} is",
                case.having(units > 1),
            )


def unused_money(case: Case) -> Iterator[Finding]:
    """Only where there is no total, which would show whether it matters."""
    if case.total:
        return
    figures = case.candidates.all
    charges = case.candidates.charged
    gross = case.before_refunds + choices_of(len(charges)) @ charges
    known = [*gross, *(np.abs(sums) for term, sums in figures.items() if term.column in case.explained)]
    for column, sums in _unused(case).items():
        is_copy = any(case.books.agree(np.abs(sums), each).all() for each in known)
        is_rate = np.abs(case.books.rows.numbers(column)).max() <= 1 and len(case.terms[0].factors) == 1
        if not (
            is_copy
            or is_rate
            or case.candidates.is_charge(column)
            or column.called(f"{meanings.UNDONE}|.*(rate|percent)")
        ):
            yield f"{column} is not used", sums != 0


def _unused(case: Case) -> dict[Column, Array]:
    money = {each for sheet in case.near.own for each in sheet.money if each not in case.explained}
    found: dict[Column, Array] = {}
    for term, sums in case.candidates.all.items():
        if term.column in money and term.column:
            found.setdefault(term.column, sums)
    return found
