"""Other choices of which rows count, and with what sign."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from analytics.dataset import Array
from analytics.discovery.findings import Tally
from analytics.discovery.proof.books import Books
from analytics.discovery.proof.candidates import ODD, PLAIN, SLIGHT
from analytics.discovery.proof.sheets import WENT_WRONG, Sheet, in_words
from analytics.discovery.query import Condition
from analytics.discovery.sales import Only, Related, Sales
from analytics.discovery.schema import meanings
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column

#: Of a column with no more values than this, any of them may be the sales. Of a longer one, up to three change.
MOST_FREE_VALUES = 9


@dataclass(frozen=True, eq=False)
class Aspect:
    """Something that tells rows apart: each has one of a few `codes`."""

    codes: Array
    #: The reading's condition that a selection by this aspect takes the place of.
    replaces: Condition | None = None


@dataclass(frozen=True, eq=False)
class Selection:
    cost: float
    what: str
    aspect: Aspect
    #: For each code: 1 if its rows count, 0 if not, and -1 if they are negative.
    weights: Array
    apply: Callable[[Sales], object]
    #: Whether it goes against what the words or flags plainly say.
    overrules: bool = False


def selections(books: Books) -> list[Selection]:
    found = [each for tally in books.tallies for each in _of_tally(books, tally)]
    tallied = {tally.condition for tally in books.tallies}
    for condition in (each for each in books.conditions if each not in tallied and not books.passes(each).all()):
        aspect = Aspect(books.passes(condition).astype(int), condition)
        apply = _as_guests if condition is books.of_users else partial(_replace, condition, None)
        found.append(
            Selection(
                PLAIN + SLIGHT * (condition is not books.of_users),
                f"Rows {condition.why} count",
                aspect,
                np.ones(2),
                apply,
                overrules=True,
            )
        )
    if books.gift_cards.any():
        item, ids = (
            str(books.sales.rows.columns["item_id"]),
            books.rows["item_id"].filter(books.gift_cards).unique().sort(),
        )
        apply = partial(_add, Condition(books.survey.sql.outside(item, ids), "that are gift cards"))
        found.append(
            Selection(PLAIN, "Gift cards count only when spent", Aspect(books.gift_cards * 1), np.eye(2)[0], apply)
        )
    subjects = {tally.subject for tally in books.tallies}
    # Leaving out some of the items makes almost any sum, and means nothing.
    subjects |= {
        str(each)
        for sheet in books.near.own
        for each in sheet.labels
        if books.sales.rows.ref(each) == books.sales.rows.columns.get("item_id")
    }
    for sheet in books.near.own:
        found += (
            each
            for column in sheet.labels
            if str(column) not in subjects
            for each in _of_label(books, column, column in sheet.telling)
        )
        pointers = [each.column for each in books.near.pointers if each.column.table is sheet.table]
        found += (
            each
            for column in dict.fromkeys([*sheet.marks, *pointers])
            for each in _of_mark(books, column, column in pointers)
        )
    return found + [each for sheet in books.near.others for each in _of_table(books, sheet)]


def _coded(books: Books, key: Hashable) -> tuple[list[object], Array]:
    seen = books.rows[key].unique().sort().to_list()
    return seen, np.asarray(sum(place * books.rows.among(key, [value]) for place, value in enumerate(seen)))


def _toggles(count: int) -> Iterator[tuple[int, ...]]:
    sizes = range(1, (count if count <= MOST_FREE_VALUES else 3 if count <= 20 else 1) + 1)
    return (each for size in sizes for each in combinations(range(count), size))


def _listed(values: Sequence[object]) -> str:
    return ", ".join(map(meanings.spelled, values))


def _of_tally(books: Books, tally: Tally) -> Iterator[Selection]:
    if (tally.option == "states" and books.survey.choices.states) or (
        tally.option == "currency" and books.survey.choices.currency
    ):
        return
    seen, codes = _coded(books, tally.expression)
    aspect, now = Aspect(codes, tally.condition), np.array([each in tally.counted for each in seen])
    for toggled in _toggles(len(seen)):
        counts = now ^ np.isin(np.arange(len(seen)), toggled)
        kept = [value for value, count in zip(seen, counts, strict=True) if count]
        sure = sum(seen[place] not in tally.doubtful for place in toggled)
        cost = SLIGHT * (sure < len(toggled)) + PLAIN * bool(sure) + SLIGHT * max(sure - 1, 0)
        # A few orders, or a month, say nothing of the other states, so those stay as they are.
        cost += SLIGHT / 8 * len(toggled) * ("" not in (books.survey.choices.revenue or {}))
        if kept and (tally.option == "states" or len(kept) in (1, len(seen))):
            what = f"{tally.subject} counts if {_listed(kept)}"
            cost, overrules = (cost, sure > 0) if tally.option == "states" else (SLIGHT, False)
            yield Selection(cost, what, aspect, counts * 1.0, partial(_recount, tally, kept), overrules)
    if tally.option == "states":
        for place, value in enumerate(seen):
            weights = np.where(np.arange(len(seen)) == place, -1, now)
            apply = partial(_negate_state, tally, value)
            yield Selection(
                ODD, f"Money is negative where {tally.subject} is {meanings.spelled(value)}", aspect, weights, apply
            )


def _of_label(books: Books, column: Column, telling: bool) -> Iterator[Selection]:
    seen, codes = _coded(books, column)
    aspect, ref = Aspect(codes), books.sales.rows.ref(column)
    no_sale = f"{meanings.NO_SALE}|{meanings.CAME_TO_NOTHING}|{v.ONLY_ADDS}"
    says_so = [meanings.says(no_sale, in_words(books.survey, column, each)) for each in seen]
    for dropped in _toggles(len(seen)) if len(seen) <= 20 else []:
        kept = [value for place, value in enumerate(seen) if place not in dropped]
        if kept and (telling or 1 in (len(dropped), len(kept))):
            plain = all(says_so[place] for place in dropped)
            cost = PLAIN if plain else PLAIN + SLIGHT if telling else ODD + SLIGHT
            cost += SLIGHT / 2 * (1 not in (len(dropped), len(kept)))
            weights = ~np.isin(np.arange(len(seen)), dropped) * 1.0
            test = _Test(books.survey.sql.among(ref, kept), f"whose {column} is no sale", column)
            yield Selection(cost, f"{column} counts if {_listed(kept)}", aspect, weights, test.apply)
    for place, value in enumerate(seen) if telling and len(seen) > 1 else []:
        weights, apply = (
            np.where(np.arange(len(seen)) == place, -1, 1),
            partial(_negate, books.survey.sql.among(ref, [value])),
        )
        yield Selection(
            PLAIN + SLIGHT, f"Money is negative where {column} is {meanings.spelled(value)}", aspect, weights, apply
        )


def _of_mark(books: Books, column: Column, is_pointer: bool) -> Iterator[Selection]:
    ref, zero = books.sales.rows.ref(column), is_pointer and column.kind == "integer"
    is_set = books.rows.numbers(column) != 0 if zero else books.rows[column].is_not_null().to_numpy()
    tests = (f"coalesce({ref}, 0) = 0", f"{ref} <> 0") if zero else (f"{ref} is null", f"{ref} is not null")
    cost = PLAIN if is_pointer or column.called(f"{WENT_WRONG}|.*(paid|complet|confirm|delet).*") else ODD
    aspect = Aspect(is_set.astype(int))
    for kept, (test, way) in enumerate(zip(tests, ("with", "without"), strict=True)):
        apply = _Test(test, f"{way} {column} set", column).apply
        yield Selection(cost, f"Rows {way} {column} set are left out", aspect, np.eye(2)[kept], apply)


def _of_table(books: Books, sheet: Sheet) -> Iterator[Selection]:
    assert sheet.related
    related, rows = sheet.related, books.children(sheet.related).rows
    filters = [
        (),
        *((Only(each, (value,)),) for each in sheet.telling for value in rows[each].unique(maintain_order=True)),
    ]
    for only in filters:
        found = books.gathered(related, rows.passing(only)) > 0
        has = (found if related.per_line else found[books.rows.height :][books.order_at])[: books.rows.height]
        if has.any() and not has.all():
            words = [sheet.table.stem, *(in_words(books.survey, each.column, each.values[0]) for each in only)]
            undone, paid = (any(meanings.says(each, word) for word in words) for each in (meanings.UNDONE, v.PAYMENTS))
            aspect, subject = (
                Aspect(has.astype(int)),
                f"a row in {sheet.table}" + "".join(f" whose {each}" for each in only),
            )
            for kept, way in enumerate(("with", "without")):
                cost = PLAIN + SLIGHT / 2 if (paid and not undone if kept else undone) else ODD + SLIGHT / 2
                apply = partial(_require, related, only, bool(kept), f"{way} {subject}")
                yield Selection(cost, f"Sales {way} {subject} are left out", aspect, np.eye(2)[kept], apply)


@dataclass(frozen=True)
class _Test:
    sql: str
    why: str
    column: Column

    def apply(self, sales: Sales) -> None:
        sales.rows.where(self.sql, self.why, table=self.column.table)
        sales.understood.add(self.column)


def _add(condition: Condition, sales: Sales) -> None:
    sales.rows.conditions.append(condition)


def _replace(old: Condition | None, new: Condition | None, sales: Sales) -> None:
    sales.rows.conditions = list(filter(None, (new if each is old else each for each in sales.rows.conditions)))


def _recount(tally: Tally, kept: list[object], sales: Sales) -> None:
    assert tally.condition
    everything = tally.option == "currency" and len(kept) > 1
    condition = None if everything else replace(tally.condition, test=sales.survey.sql.among(tally.expression, kept))
    _replace(tally.condition, condition, sales)
    sales.recounted[tally.subject] = replace(tally, counted=kept, condition=condition, doubtful=[])


def _negate(test: str, sales: Sales) -> None:
    sales.negated = f"{sales.negated} or {test}" if sales.negated else test


def _negate_state(tally: Tally, value: object, sales: Sales) -> None:
    _recount(tally, list(dict.fromkeys([*tally.counted, value])), sales)
    _negate(sales.survey.sql.among(tally.expression, [value]), sales)


def _as_guests(sales: Sales) -> None:
    user = str(sales.rows.columns["user_id"])
    condition = sales.of_users(user)
    assert condition and condition.join
    sales.rows.late_joins.append(condition.join)
    sales.rows.columns["user_id"] = f"case when {condition.join.source.alias}.id is not null then {user} end"
    sales.of_users = lambda user: None


def _require(related: Related, only: tuple[Only, ...], present: bool, why: str, sales: Sales) -> None:
    sales.rows.conditions.append(replace(related.presence(only, present, sales), why=why))
    sales.understood.add(related.table)
