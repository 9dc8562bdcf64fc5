"""Which rows count: the states of an order, and its currency."""

import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from analytics.db import values
from analytics.db.database import Database
from analytics.discovery.findings import Tally
from analytics.discovery.infer.flags import flag_tests, is_flag_or_date, leave_out_flagged
from analytics.discovery.query import Select
from analytics.discovery.schema import meanings, names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.meanings import NO_VALUE, NOT_REPAID, REPAID, UNSOLD, WAITING, spelled
from analytics.discovery.survey import Survey
from analytics.errors import AnalyticsError, suggest

MOST_VALUES = 60


def _joined(states: Iterable[Any]) -> str:
    return ", ".join(dict.fromkeys(map(spelled, states)))


def values_of(survey: Survey, rows: Select, expression: str) -> list[Any]:
    """Every value, not a sample: the one order in another currency is the one that matters."""
    listing = rows.selecting({"seen": expression}, distinct=True, limit=MOST_VALUES)
    return sorted((value for (value,) in survey.db.execute(listing.text())), key=spelled)


def counts_of(db: Database, rows: Select, expression: str) -> dict[Any, int]:
    return dict(db.execute(rows.selecting({"seen": expression, "row_count": "count(*)"}, group_by=[expression]).text()))


def count_states(
    survey: Survey,
    select: Select,
    subject: str,
    source: Select,
    expression: str,
    known: Mapping[str, bool] | None = None,
    of_payments: bool = False,
    *,
    open_ended: bool = False,
) -> list[Any]:
    """Keep the orders whose state is a sale, and ask about states that say neither. Gives all states.

    In a column that is `open_ended`, sales may later come in states that it has not had yet.
    """
    states = values_of(survey, source, expression)
    verdicts = meanings.verdicts(states, of_payments)
    verdicts |= {state: known[state] for state in states if known and state in known}
    unknown = [state for state in states if verdicts[state] is None]
    counted = [state for state in states if verdicts[state]]
    waiting = [each for each in counted if each not in (known or {}) and meanings.says(WAITING, each)]
    doubtful, later = (
        unknown + waiting * (len(counted) > len(waiting)),
        meanings.later_sales(states, known) * open_ended,
    )
    why = "by what the words mean"
    survey.found.used_choices.add("states")
    if chosen := survey.choices.states:
        present = {spelled(state).lower() for state in states}
        if missing := [name for name in chosen if name.lower() not in present]:
            raise AnalyticsError(
                f"--states: {subject} is never '{missing[0]}'. {suggest(missing[0], map(spelled, states))}"
            )
        wanted = {name.lower() for name in chosen}
        counted, why = [state for state in states if spelled(state).lower() in wanted], "you chose them"
        doubtful, later = [], []
    elif not (states or known) or (len(states) == 1 and unknown):
        survey.found.tallies.append(Tally(subject, source, expression, states, known=states))
        return states
    elif unknown and not counted and len(unknown) == 1:
        counted, why = unknown, "every other state is no sale"
    elif unknown:
        question = f"Which values of {subject} are sales? Not known: {_joined(unknown)}."
        example = shlex.quote(",".join(dict.fromkeys(map(spelled, counted + unknown))))
        example = example if counted else f"A,B (those of {example} that are sales)"
        counted, why = counted or unknown, why if counted else "until you say which are"
        survey.ask("states", question, f"only {_joined(counted)}", example, ",".join(map(spelled, counted)))
    dropped = [state for state in states if state not in counted]
    condition = select.where(survey.sql.among(expression, counted + later), f"whose {subject} is no sale")
    what = f"{subject} counts as a sale if {_joined(counted) or 'nothing yet'}"
    survey.guess("events", what + (f"; not if {_joined(dropped)}" if dropped else ""), why, subject)
    understood = [*states, *later, *(each for each, sold in (known or {}).items() if not sold)]
    survey.found.tallies.append(Tally(subject, source, expression, counted, condition, "states", understood, doubtful))
    return states


def labelled(survey: Survey, select: Select, column: Column, *labels: str) -> tuple[Select, str]:
    """All the table's rows and an expression for the column's values, in words if a lookup table has them."""
    alone = Select.of(survey.sql, column.table, select.alias(column.table))
    link = survey.links.of(column)
    label = link and survey.samples.label(link.target.table, *labels)
    if link and label and survey.samples.numbers(column) is not None and survey.samples.is_unique(link.target):
        select.join(column, link.target)
        alone.joins.append(select.join_to(column, link.target))
        return alone, select.ref(label)
    return alone, select.ref(column)


def state_column(survey: Survey, table: Table, *patterns: str) -> Column | None:
    for column in table.named(*(f"({pattern})(id)?" for pattern in patterns)):
        if column.kind == "other" or not survey.samples.has_values(column):
            continue
        if not meanings.is_postal(column, survey.samples.filled(column).unique().to_list()):
            return column
    return None


def _credit_states(survey: Survey, state: Column) -> dict[str, bool]:
    """A refund that is a negative row of its own must count, and so must the sale that it undoes."""
    money = survey.samples.measure(state.table, *v.SURE_QUANTITY, *v.ORDER_TOTAL, *v.LINE_TOTAL)
    figures = survey.samples.numbers(money) if money else None
    if money is None or figures is None:
        return {}
    seen = survey.samples.of(state)
    paid = survey.samples.numbers(survey.samples.measure(state.table, *v.ORDER_TOTAL, *v.LINE_TOTAL) or money)
    assert paid is not None
    credits = (-paid.filter(paid < 0)).implode()

    def is_balanced(refunded: str) -> bool:
        rows = (seen == refunded).fill_null(False)
        return (figures.filter(rows) < 0).all() or ((paid < 0) | paid.is_in(credits)).filter(
            rows
        ).sum() > rows.sum() / 2

    return {each: True for each in seen.unique() if meanings.says(v.REFUNDING, each) and is_balanced(each)}


def keep_sales(survey: Survey, select: Select, orders: Table) -> list[Any]:
    """Leave out carts and cancellations. Gives the states that the orders can be in."""
    states: list[Any] = []
    main = state_column(survey, orders, *v.STATE, v.PAYMENT_STATE)
    if main and main.called("invoice.+") and orders.called(".*order"):  # How far it is billed says less.
        main = state_column(survey, orders, "(order)?status", v.WORKFLOW_STATE) or main
    if main:
        source, expression = labelled(survey, select, main, "name|label|title|.*status.*|state|code|description")
        of_payments = orders.called(v.PAYMENTS) or main.called(v.PAYMENT_STATE)
        credits = _credit_states(survey, main)
        if orders.called(v.LENDING):  # What was lent is meant to come back.
            credits |= {each: True for each in survey.samples.filled(main).unique() if str(each).lower() == "returned"}
        open_ended = not source.joins and main.type.is_free_text
        states = count_states(
            survey, select, str(main), source, expression, credits, of_payments, open_ended=open_ended
        )
    else:
        if delivery := state_column(survey, orders, v.DELIVERY_STATE):
            drop_unsold(survey, select, delivery, of_payments=False)
        paid_on = orders.named("paid(at|on|date)|datepaid") if orders.called(".*order") else []
        for flag in orders.named(v.WENT_THROUGH) or paid_on:
            if is_flag_or_date(survey, flag) and survey.samples.has_values(flag):
                select.where(flag_tests(survey, select, flag).is_set, f"without {flag} set")
                survey.guess("events", f"Rows of {orders} without {flag.name} set are left out", "they are no sales")
    for flag in orders.named(v.REAL_MONEY):
        if (
            flag.kind != "time"
            and is_flag_or_date(survey, flag)
            and values.flags(survey.samples.filled(flag), str(flag)).any()
        ):
            select.where(flag_tests(survey, select, flag).is_set, f"without {flag} set")
            survey.guess("events", f"Rows of {orders} without {flag.name} set are left out", "no money came")
    if (payment := state_column(survey, orders, v.PAYMENT_STATE)) and payment is not main:
        drop_unsold(survey, select, payment, of_payments=False, spare="unpaid|notpaid|.*pending.*|awaiting.*")
    if flags := leave_out_flagged(survey, select, orders, f"{v.DELETED}|{v.CALLED_OFF}"):
        survey.guess("events", f"Rows of {orders} with {' or '.join(flags)} set are left out", "they are no sales")
    return states


def keep_sound_rows(survey: Survey, select: Select, table: Table, *, of_payments: bool = False) -> None:
    """Leave out the deleted, cancelled and failed among lines or payments."""
    if flags := leave_out_flagged(survey, select, table, f"{v.DELETED}|{v.CALLED_OFF}"):
        survey.guess("events", f"Rows of {table} with {' or '.join(flags)} set are left out", "they do not count")
    column = state_column(survey, table, *v.STATE, v.PAYMENT_STATE)
    if column and of_payments and "states" not in survey.found.used_choices:
        source, expression = labelled(survey, select, column, "name|label|.*status.*|code")
        count_states(survey, select, str(column), source, expression, _credit_states(survey, column), of_payments)
    elif column:
        drop_unsold(survey, select, column, of_payments=of_payments)


def keep_paid_refunds(survey: Survey, select: Select, table: Table) -> bool:
    """Leave out the refunds that were only asked for, or refused. Gives whether the states tell which those are."""
    if column := state_column(survey, table, *v.STATE):
        source, expression = labelled(survey, select, column, "name|label|.*status.*|code")
        keys = {state: names.squashed(spelled(state)) for state in values_of(survey, source, expression)}
        paid = [state for state, key in keys.items() if names.matches(REPAID, key)]
        if not all(state in paid or names.matches(f"{NOT_REPAID}|{UNSOLD}", key) for state, key in keys.items()):
            return False
        select.where(survey.sql.among(expression, paid), "")
        survey.found.tallies.append(Tally(str(column), source, expression, paid, known=list(keys)))
    leave_out_flagged(survey, select, table, f"{v.DELETED}|{v.NEVER_HAPPENED}|{v.REFUSED}")
    for flag in (each for each in table.named(v.GRANTED) if is_flag_or_date(survey, each)):
        select.where(flag_tests(survey, select, flag).is_set, "")
    return True


def drop_unsold(survey: Survey, select: Select, column: Column, *, of_payments: bool, spare: str = "") -> None:
    source, expression = labelled(survey, select, column, "name|label|.*status.*|code")
    states = values_of(survey, source, expression)
    verdicts = meanings.verdicts(states, of_payments)
    spared = spare if of_payments else f"{spare}|{WAITING}"
    verdicts |= _credit_states(survey, column)
    dropped = [each for each in states if verdicts[each] is False and not names.matches(spared, names.squashed(each))]
    if dropped:
        select.where(survey.sql.outside(expression, dropped), f"whose {column} is no sale", table=column.table)
        survey.guess("events", f"{column} does not count if {_joined(dropped)}", "by what the words mean")
        counted = [state for state in states if state not in dropped]
        survey.found.tallies.append(Tally(str(column), source, expression, counted, known=states))


def keep_one_currency(survey: Survey, select: Select, table: Table) -> bool:
    """Gives whether the table names a currency."""
    column = survey.samples.first(table, *v.CURRENCY)
    if column:
        _, expression = labelled(survey, select, column, "(iso|currency)?code|iso.*", "name")
        choose_currency(survey, select, str(column), expression)
    return column is not None


def choose_currency(survey: Survey, select: Select, subject: str, expression: str) -> None:
    """Restrict the query to one currency even if there is only one, so that a later one is not added to it."""
    in_any_currency = select.selecting({})
    seen = values_of(survey, in_any_currency, expression)
    spellings: dict[str, list[Any]] = {}
    for value in seen:
        spellings.setdefault(spelled(value).strip().upper(), []).append(value)
    named = [code for code in spellings if code != NO_VALUE.upper()]
    survey.found.used_choices.add("currency")
    if not named:
        return
    if (survey.choices.currency or "").lower() == "all":
        survey.found.currency = named[0] if len(named) == 1 else None
        survey.guess("events", "Sales count in any currency", "you said that their amounts are in one")
        return
    code, why = named[0], "it is the only one"
    if chosen := survey.choices.currency or survey.found.currency:
        code, why = chosen.strip().upper(), "you chose it"
        if code not in spellings and survey.choices.currency and not survey.found.currency:
            raise AnalyticsError(f"--currency: no sale has {subject} '{chosen}'. {suggest(code, named)}")
    elif len(named) > 1:
        counts = counts_of(survey.db, in_any_currency, expression)
        code = max(named, key=lambda each: sum(counts.get(value, 0) for value in spellings[each]))
        why = "it is the commonest, and currencies are never summed"
        question = f"{subject} holds several currencies ({', '.join(named)}), which cannot be summed. Which one counts?"
        survey.ask("currency", question, f"only {code}", f"{shlex.quote(code)} (or all, if the amounts are in one)")
    counted = seen if named == [code] else spellings.get(code, [])
    condition = select.where(survey.sql.among(expression, counted), f"in a currency other than {code}")
    alone = Select(survey.sql, select.source) if re.fullmatch(rf"{select.source.alias}\.\S+", expression) else None
    survey.found.tallies.append(
        Tally(subject, in_any_currency, expression, counted, condition, "currency", seen, [], alone)
    )
    if not survey.found.currency:
        survey.guess("events", f"Only sales in {code} count", why, subject)
    survey.found.currency = code
