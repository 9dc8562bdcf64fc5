"""The sales of a known application, as terms that the proof can test."""

from dataclasses import replace
from functools import partial

from analytics.discovery.formulas import Formula
from analytics.discovery.infer import owners, states
from analytics.discovery.infer.descriptions import EventsSection, Figure, Lines, Refund
from analytics.discovery.infer.fragments import Installation, QueryFitter
from analytics.discovery.infer.people import People
from analytics.discovery.query import Select
from analytics.discovery.sales import Related, Sales, Term
from analytics.discovery.schema.catalog import Column, Table


def described_sales(installation: Installation, part: EventsSection, people: People, owner: Column) -> Sales:
    survey, events = installation.survey, installation.add_query("events", part)
    select = events.select
    lines = _join_lines(events, part.lines) if part.lines else None
    events.extend("events", part)
    if missing := [name for name in part.columns if name not in select.columns]:
        survey.guess("events", f"Events have no {' or '.join(missing)}", "this version keeps it elsewhere")
    if part.times:
        survey.guess("events", f"Times are {part.times}", f"as {installation.name} writes them")
    _keep_sales(events, part)
    if people.own_table and (address := events.expression(part.email)):
        user = str(select.columns["user_id"])
        select.columns["user_id"] = owners.with_guests(survey, select, people, user, owner, address.sql)

    sales = Sales(survey, select, lines, are_sales=bool(part.price), understood=installation.matching(part.understood))
    sales.of_users = partial(owners.of_users_or_guests, survey, people, owner)
    if price := events.expression(part.price):
        _add_money(sales, events, part, price)
    return sales


def _join_lines(events: QueryFitter, lines: Lines) -> Table:
    select, table = events.select, events.installation.tables[lines.table]
    key, order = select.table.column(lines.key), table.column(lines.order)
    assert key
    assert order
    select.aliases[table], events.named[lines.alias] = lines.alias, table
    select.joins.append(select.join_to(key, order, "join"))
    return table


def _keep_sales(events: QueryFitter, part: EventsSection) -> None:
    survey, select = events.installation.survey, events.select
    if state := select.table.column(part.state):
        known = dict.fromkeys(part.sales, True) | dict.fromkeys(part.not_sales, False)
        orders = Select(survey.sql, select.source)
        if part.states_where:  # The states of other things than orders are no question.
            orders.where(part.states_where, "")
        states.count_states(
            survey, select, str(state), orders, select.ref(state), known, open_ended=state.type.is_free_text
        )
    if currency := events.expression(part.currency):
        states.choose_currency(survey, select, f"The currency of {select.table}", currency.sql)


def _add_money(sales: Sales, events: QueryFitter, part: EventsSection, price: Formula) -> None:
    term_of = partial(_term, sales, events)
    sales.terms = [Term(f"the price as {events.installation.name} has it", (price,))]
    sales.understood |= {each.column for each in price.operands}
    sales.terms += [replace(term, sign=-1) for name, each in part.discounts.items() if (term := term_of(name, each))]
    sales.charges = [term for name, each in part.charges.items() if (term := term_of(name, each))]
    sales.total = term_of("the order's own total", part.total) if part.total else None
    for name, refund in part.refunds.items():
        if term := term_of(name, refund):
            total = sales.total if refund.limit == "share" else None
            sales.terms.append(replace(term, sign=-1, is_refund=True, capped=total is None, share_of=total))


def _term(sales: Sales, events: QueryFitter, name: str, figure: Figure) -> Term | None:
    """None if this version has no such figure. What it would have accounted for is then left to the proof."""
    installation, rows, related = events.installation, events, None
    if figure.table:
        if figure.table not in installation.tables or not sales.order:
            return None
        rows = installation.query(figure.table, figure.alias)
        if not (related := _related(rows, figure, sales.order)):
            return None
    if not (amount := rows.expression(figure.amount)):
        return None
    sales.understood |= {each.column for each in amount.operands} | installation.matching(figure.understood)
    sales.understood |= {related.table} if related else set()
    if figure.rare:
        first = rows.select.selecting({"one": "1"}, limit=1)
        first.where(f"{amount.bracketed()} <> 0", "")
        if not sales.survey.db.execute(first.text()):
            return None
    return Term(name, (amount,), per_order=not figure.per_line, related=related)


def _related(rows: QueryFitter, figure: Figure, order: str) -> Related | None:
    for fragments in figure.joins:
        rows.join(fragments)
    test, sale = rows.test(figure.where or ["1 = 1"]), rows.expression(figure.order)
    if not test or not sale:
        return None
    if figure.where:
        rows.select.where(test.sql, "")
    when = rows.expression(figure.occurred_at) if isinstance(figure, Refund) else None
    return Related(rows.select, sale.sql, order, columns={"occurred_at": when.sql} if when else {})
