"""What stands against a reading of the money."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analytics.dataset import Array
from analytics.db import values
from analytics.discovery.proof.candidates import Candidates
from analytics.discovery.proof.reconcile import NEGLIGIBLE, Equation
from analytics.discovery.proof.surroundings import KIND_LIKE, STATE_LIKE, Sheet, in_words, is_flag
from analytics.discovery.sales import Term
from analytics.discovery.schema import meanings
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column
from analytics.wording import percent

#: A refund this many times its sale is in another unit.
OTHER_UNIT = 10


@dataclass(frozen=True)
class Doubt:
    what: str
    #: The orders that it is about.
    orders: Array
    #: Their share of the revenue.
    share: float

    def __str__(self) -> str:
        return f"{self.what} ({percent(min(self.share, 1))} of revenue)." if self.share < 1 else f"{self.what}."


Finding = tuple[str, Array]


class Examiner:
    def __init__(self, candidates: Candidates, total: Equation | None, parts: Equation | None):
        """`total` sets the reading beside an independent total, and `parts` shows what its price is made of."""
        self.candidates, self.total, self.parts = candidates, total, parts
        self.books, self.survey, self.near = candidates.books, candidates.survey, candidates.near
        self.sales, self.terms = self.books.sales, candidates.terms
        self.counted = self.books.counted_orders
        self.before_refunds = self.books.counting(*(each for each in self.terms if not each.is_refund))
        self.ours = self.books.counting(*self.terms)
        #: Where the reading takes money back, it has an answer to any sign of a refund.
        negative = self.books.per_order((self.books.total(self.terms[:1]) < 0) * self.books.counted) > 0
        self.standing = self.counted & (self.ours >= self.before_refunds - 0.005) & ~negative

    def doubts(self) -> list[Doubt]:
        """The weightiest first."""
        books, found = self.books, []
        weight = np.abs(books.per_order(books.total(self.terms[:1])))
        if self.total:
            weight = np.maximum(weight, np.abs(self.total.sums) * ~books.has_lines)
        weight = weight if weight[self.counted].any() else np.ones(books.orders)
        checks = [self._of_sums, self._of_refunds, self._of_states, self._of_orders, self._of_other_tables]
        for check in checks if self.is_reconciled else [*checks, self._of_unused_money]:
            for what, orders in check():
                share = float(weight[orders].sum() / (weight[self.counted].sum() or 1))
                found += [Doubt(what, orders, share)] * (share > NEGLIGIBLE)
        return sorted(found, key=lambda each: -each.share)

    @property
    def is_reconciled(self) -> bool:
        return self.total is not None and self.total.holds

    @cached_property
    def _explained(self) -> set[object]:
        terms = [*self.terms, *self.candidates.charges]
        for equation in filter(None, (self.total, self.parts)):
            terms += [*equation.terms, equation.total]
        used = {each for term in terms for each in (*term.factors, term.related and term.related.table)}
        return used | self.sales.understood

    def _of_sums(self) -> Iterator[Finding]:
        books, everything = self.books, np.ones(self.books.orders, bool)
        if not self.sales.are_sales:
            return
        if not self.before_refunds.any():
            yield "No sale that counts has any money", everything
        users = values.text(books.rows["user_id"])
        if not books.any_row((users.is_not_null() & ~users.is_in(["0", "-1", ""])).fill_null(False).to_numpy())[
            self.counted
        ].any():
            yield "No sale belongs to a user", everything
        rows = books.counted[: books.rows.height]
        if "item_id" in books.rows and 2 * books.rows["item_id"].filter(rows).null_count() > rows.sum():
            yield "Most sales have no item", everything
        if self.total and not self.total.holds:
            yield f"Our figure, even with tax and shipping, is not {self.total.total}", self.total.off
            return
        charges = books.counting(*self.candidates.charges)
        due = self.total.sums if self.total else self.before_refunds
        others = {each: books.counting(each) + charges for each in self.candidates.totals()} | self.candidates.paid(due)
        for total, sums in others.items():
            if total.column not in self.sales.understood:
                short = (sums < self.before_refunds) & ~books.agree(sums, self.before_refunds)
                yield f"{total} is less than our figure", self.standing & short
        if (
            self.total
            and not self.total.total.related
            and not any(
                books.agree(each, due)[self.counted].mean() > 0.5 for each in self.candidates.paid(due).values()
            )
        ):
            yield from self._unseen_discounts()

    def _unseen_discounts(self) -> Iterator[Finding]:
        """A total may be only the sum of the lines, with the discount still to come off."""
        figures = self.candidates.all
        taken = self.books.counting(*(each for each in self.terms[1:] if not each.is_refund))
        for term, sums in figures.items():
            column = term.column
            if (
                column
                and not term.related
                and len(term.factors) == 1
                and column.called(v.COMES_OFF)
                and column not in self._explained
            ):
                sizes = np.abs(sums)
                by_difference = (self.books.agree(each - sizes, self.before_refunds) for each in figures.values())
                # Some other figure that is higher than ours in just these orders is the price before the discount.
                higher = (
                    each > self.before_refunds + 0.005
                    for each in figures.values()
                    if self.books.agree(each, self.before_refunds)[self.counted & (sizes == 0)].all()
                    and (self.counted & (sizes == 0)).any()
                )
                seen = np.any([taken < 0, *by_difference, *higher], axis=0)
                yield f"Nothing shows that {column} is taken off", self.counted & (sizes > 0) & ~seen

    def _of_refunds(self) -> Iterator[Finding]:
        refunds = [each for each in self.terms if each.is_refund]
        back = -self.books.counting(*(each.in_full for each in refunds))
        paid = np.maximum(self.before_refunds, self.total.sums if self.total and self.is_reconciled else 0)
        beyond = (back > paid) & ~self.books.agree(back, paid) & (back > 0)
        other_unit = beyond & (back > OTHER_UNIT * paid) & (paid > 0)
        yield "Refunds seem to be in another unit than their sales", other_unit
        yield (
            "Refunds take sales below zero",
            (beyond | ((self.ours < -0.005) & (self.before_refunds > 0))) & ~other_unit,
        )
        if (given := back > 0).sum() >= 3 and (back[given] * 50 < paid[given]).all():
            yield "Refunds seem to be in another unit than their sales", given
        for term, sums in self.candidates.all.items():
            column = term.column
            unused = column and not term.related and len(term.factors) == 1 and column not in self._explained
            if unused and self.candidates.says(meanings.UNDONE, term):
                yield f"{column} is not taken off", self.standing & (sums != 0)
        for sheet in self.near.own:
            for column in sheet.numbers:
                if (
                    column.called(f"({meanings.UNDONE})")
                    and column not in self._explained
                    and column not in sheet.money
                ):
                    yield (
                        f"{column} is not taken off",
                        self.standing & self._in_counted_rows(self.books.rows.numbers(column) != 0),
                    )
        if not refunds:
            for table in self.near.untraced:
                yield f"{table} is not taken off, as nothing links it to a sale", self.counted

    def _in_counted_rows(self, test: Array) -> Array:
        return self.books.any_row(test & self.books.counted[: self.books.rows.height])

    def _means(self, column: Column, seen: list[object], pattern: str) -> Iterator[tuple[object, str]]:
        """The values whose words fit, each with a clause that says so."""
        lent = self.sales.orders.called(v.LENDING)
        for value in seen:
            word = in_words(self.survey, column, value)
            if word and meanings.says(pattern, word) and not (lent and meanings.says(".*return.*", word)):
                yield value, f"{column} is {'set' if word == column.name else word}"

    def _of_states(self) -> Iterator[Finding]:
        books, rows = self.books, self.books.rows
        asked = {choice.option for choice in self.survey.found.open_choices}
        for tally in books.tallies:
            for state in (each for each in tally.doubtful if each in tally.counted and tally.option not in asked):
                paid = [sums > 0 for sums in self.candidates.paid(self.before_refunds).values()]
                unpaid = self._in_counted_rows(rows.among(tally.expression, [state])) & ~np.any(
                    [~self.counted, *paid], axis=0
                )
                yield f"Orders count whose {tally.subject} is {meanings.spelled(state)}", unpaid
        chosen = {each.subject for each in books.tallies if self.survey.choices.states}
        tallied = {each.subject for each in self.survey.found.tallies if each.option}
        for column in (each for sheet in self.near.own for each in sheet.labels):
            if column in self._explained or str(column) in chosen:
                continue
            counts = rows[column].filter(books.counted[: rows.height]).value_counts(sort=True)
            seen = counts.to_series().to_list()
            pattern = meanings.NO_SALE if len(seen) > 1 else meanings.UNDONE
            for value, clause in self._means(column, seen, pattern):
                partly = meanings.says(".*part.*", in_words(self.survey, column, value))
                if str(column) not in tallied or (partly and not self._has_credits):
                    yield (
                        f"Sales count in full where {clause}",
                        self.standing & self._in_counted_rows(rows.among(column, [value])),
                    )
            if len(seen) > 1 and str(column) not in tallied and self._is_obscure(column, seen):
                yield f"Sales count whatever their {column}", self._in_counted_rows(~rows.among(column, seen[:1]))
        for column in (each for sheet in self.near.own for each in sheet.marks):
            if next(self._means(column, [column.name], meanings.UNDONE), None) and column not in self._explained:
                is_set = values.text(rows[column]).str.contains("[1-9]").fill_null(False).to_numpy()
                yield f"Sales count in full where {column} is set", self.standing & self._in_counted_rows(is_set)

    @property
    def _has_credits(self) -> bool:
        return bool((self.before_refunds < 0).any())

    def _is_obscure(self, column: Column, seen: list[object]) -> bool:
        """Whether it could be what tells a sale from something else."""
        words = [in_words(self.survey, column, each) for each in seen if each is not None]
        if is_flag(self.survey, column):
            return column.called(f"{v.WENT_THROUGH}|{v.REAL_MONEY}|(is)?(active|confirmed|approved)")
        if column.called(".*(ship|deliver|fulfil|sync|mail|tax|review|export|print).*"):
            return False
        coded = all(word.lstrip("-").isdigit() or len(word) <= 2 for word in words)
        if column.called(STATE_LIKE):
            unpaid = column.called(".*pay.*") and any(meanings.says(meanings.CAME_TO_NOTHING, word) for word in words)
            return (coded and not all(map(str.isalpha, words))) or unpaid or not self.is_reconciled
        return column.called("(document|record|entry|doc)?(type|kind)(id)?") and (coded or not self.is_reconciled)

    def _of_orders(self) -> Iterator[Finding]:
        books = self.books
        for link in self.near.pointers:
            if link.column not in self._explained:
                keys, targets = (
                    values.text(books.rows[each]).gather(books.first_rows) for each in (link.target, link.column)
                )
                to_sale = (
                    (targets.is_in(keys.filter(self.counted).implode()) & (targets != keys)).fill_null(False).to_numpy()
                )
                to_other = targets.is_in(keys.filter(~self.counted).implode()).fill_null(False).to_numpy()
                twice = (to_sale & (self.ours > 0)) | (to_other & (self.ours < 0))
                yield f"Orders that count point to other orders in {link.column}", self.counted & twice
        if books.of_users:
            others = [books.passes(each) for each in books.conditions if each is not books.of_users]
            sold = books.any_row(np.all([~books.passes(books.of_users), *others], axis=0))
            yield "Sales of users who are deleted, staff or missing are left out", sold

    def _of_other_tables(self) -> Iterator[Finding]:
        for sheet in self.near.others:
            if sheet.table not in self.sales.understood:
                yield from self._of_table(sheet)

    def _of_table(self, sheet: Sheet) -> Iterator[Finding]:
        assert sheet.related
        books, table, related = self.books, sheet.table, sheet.related
        rows = books.children(related).rows
        sound = rows.passing(self.candidates.sound(sheet))

        def having(test: Array) -> Array:
            return np.asarray(books.per_order(books.gathered(related, test) * books.counted) > 0)

        with_money = np.any([np.zeros(rows.height, bool), *(rows.numbers(each) != 0 for each in sheet.money)], axis=0)
        if table.called(f"{meanings.UNDONE}|{v.CREDITS}") and not self.sales.orders.called(v.LENDING):
            if table not in self._explained:
                yield f"Sales count in full that have rows in {table}", self.standing & having(sound)
            return
        paying = table.called(v.PAYMENTS)
        for column in (
            each for each in sheet.labels if each.called(f"{STATE_LIKE}|{KIND_LIKE}") or is_flag(self.survey, each)
        ):
            retried = paying or table.called(".*(ship|deliver|fulfil|invoice).*")
            for value, clause in self._means(
                column,
                rows[column].unique(maintain_order=True).to_list(),
                meanings.TAKEN_BACK if retried else meanings.UNDONE,
            ):
                yield (
                    f"Sales count in full where {clause}",
                    self.standing & having(rows.among(column, [value]) & (sound | ~paying)),
                )
        if table in self._explained and not paying:
            return
        for column in sheet.money:
            if column.called(meanings.TAKEN_BACK) or paying:
                back = rows.numbers(column) != 0 if column.called(meanings.TAKEN_BACK) else rows.numbers(column) < 0
                yield f"{column} has refunds that are not taken off", self.standing & having(back & sound)
        has_state = any(each.called(STATE_LIKE) and rows[each].n_unique() > 1 for each in sheet.labels)
        if table in self._explained:
            return
        if not self.is_reconciled:
            charge = all(Term.of(each).column in self._explained or self._is_charge(each) for each in sheet.money)
            unknown = has_state and not table.called(".*(ship|deliver|fulfil|review|history|log).*")
            yield f"{table} is not used", having(with_money * (not charge) | unknown)
        elif not (paying or table.called(v.PRICE_PARTS)):
            some = having(with_money)
            # Most orders have their parts and their payments. What only some have may have come later.
            yield f"The money in {table} is not used", self.standing & some & (2 * some.sum() < self.counted.sum())

    def _is_charge(self, column: Column) -> bool:
        return any(term.column is column and self.candidates.only_adds(term) for term in self.candidates.all)

    def _of_unused_money(self) -> Iterator[Finding]:
        if self.total:
            return
        known = [
            self.before_refunds,
            *(np.abs(sums) for term, sums in self.candidates.all.items() if term.column in self._explained),
        ]
        for column in (each for sheet in self.near.own for each in sheet.money if each not in self._explained):
            sums = [np.abs(each) for term, each in self.candidates.all.items() if term.column is column]
            is_copy = any(self.books.agree(one, other).all() for one in sums for other in known)
            if sums and not (
                is_copy or self._is_charge(column) or column.called(f"{meanings.UNDONE}|.*(rate|percent)")
            ):
                yield f"{column} is not used", sums[0] != 0
