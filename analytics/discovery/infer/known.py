"""Recognising a known application, and fitting its description to the version that is installed."""

import re
from dataclasses import dataclass
from functools import partial

from analytics.db import values
from analytics.discovery.formulas import Expression, Formula, formula
from analytics.discovery.infer import owners, states
from analytics.discovery.infer.descriptions import Additions, Description, EventsSection, QuerySection, descriptions
from analytics.discovery.infer.people import People
from analytics.discovery.query import Select
from analytics.discovery.sales import Sales, Term
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.survey import Survey


@dataclass
class Application:
    survey: Survey
    description: Description
    #: The tables that share the signature's prefix, by the rest of their name.
    tables: dict[str, Table]

    @property
    def name(self) -> str:
        return self.description.name

    @property
    def users_table(self) -> Table | None:
        wanted = self.description.users.table
        return next((self.tables[name] for name in wanted if name in self.tables), None)

    @property
    def events_table(self) -> Table | None:
        return self.tables.get(self.description.events.table) if self.description.events else None

    @property
    def owner(self) -> Column | None:
        """The events' column for the user."""
        table, events = self.events_table, self.description.events
        return table.column(events.owner) if table and events else None

    def _filled(self, fragment: str) -> Formula | None:
        """None if this installation lacks a table or a column that the fragment names in braces."""
        parts: list[Expression | None] = []
        for place, piece in enumerate(re.split(r"\{([\w.]+)\}", fragment.strip())):
            parts.append(self._named(piece) if place % 2 else piece)
        known = [part for part in parts if part is not None]
        return formula("{}" * len(parts), *known) if len(known) == len(parts) else None

    def _named(self, name: str) -> Expression | None:
        survey, (alias, _, column_name) = self.survey, name.partition(".")
        if not column_name:
            return self.tables[name].in_sql(survey.sql) if name in self.tables else None
        table = self.tables.get(self.description.aliases[alias])
        if not table or not (column := table.column(column_name)):
            return None
        ref = f"{alias}.{survey.sql.name(column.name)}"
        if name in self.description.mixed_columns:
            parsing: list[str] | None = survey.sql.parsed(ref, values.Notation(), str(column))
        else:
            parsing = survey.parsing(ref, column)
        return f"\n{' ' * 13}".join(parsing) if parsing else survey.unparsed(ref, column)

    def _names_empty_table(self, fragment: str) -> bool:
        named = (self.tables.get(name) for name in re.findall(r"\{(\w+)\}", fragment))
        return any(table and not self.survey.samples.size(table) for table in named)

    def _accepted(self, fragments: list[str], before: str, after: str = "") -> Formula | None:
        for fragment in filter(None, map(self._filled, fragments)):
            try:
                self.survey.db.execute(f"{before} {fragment} {after} limit 0")
            except self.survey.db.driver_error:
                continue
            return fragment
        return None

    def _expression(self, select: Select, fragments: list[str]) -> Formula | None:
        return self._accepted(_spelled_for(select, fragments), "select", f"from {select.tables}")

    def extend_users(self, users: Select) -> None:
        self._extend(users, "users", self.description.users)

    def add_events_and_items(self, people: People) -> Sales:
        events, items = self.description.events, self.description.items
        assert events
        sales = self._sales(self._add_query("events", events), events)
        sales.of_users = partial(owners.of_users_or_guests, self.survey, people, self.owner or people.identity)
        if items and items.table in self.tables:
            self._add_query("items", items)
        return sales

    def _extend(self, select: Select, relation: str, part: Additions) -> None:
        for fragments in part.joins:
            choices = sorted(_spelled_for(select, fragments), key=self._names_empty_table)
            if join := self._accepted(choices, f"select 1 from {select.tables}"):
                select.written_joins.append(join.sql)
        for name, fragments in part.columns.items():
            if name not in select.columns and (expression := self._expression(select, fragments)):
                select.columns[name] = expression
                if relation == "users":
                    self.survey.guess(relation, f"Profile column {name} is where {self.name} keeps it")
        for why, fragments in part.keep.items():
            if test := self._accepted(_spelled_for(select, fragments), f"select 1 from {select.tables} where"):
                select.where(test.sql, why)
                self.survey.guess(relation, f"{relation.capitalize()} {why} are left out", f"as {self.name} marks them")

    def _add_query(self, relation: str, part: QuerySection) -> Select:
        select = self.survey.found.selects[relation] = Select.of(self.survey.sql, self.tables[part.table], part.alias)
        self.survey.guess(relation, f"{relation.capitalize()} are {part.about}", f"as {self.name} keeps them")
        self._extend(select, relation, part)
        return select

    def _sales(self, select: Select, part: EventsSection) -> Sales:
        survey, table = self.survey, self.tables[part.table]
        for name, member in part.from_json.items():
            if holder := table.column(member.column):
                select.columns[name] = survey.sql.json_member(select.ref(holder), member.key)
        if state := table.column(part.state):
            known = dict.fromkeys(part.sales, True) | dict.fromkeys(part.not_sales, False)
            orders = Select(survey.sql, select.source)
            if part.states_where:  # The states of other things than orders are no question.
                orders.where(part.states_where, "")
            states.count_states(
                survey, select, str(state), orders, select.ref(state), known, open_ended=state.type.is_free_text
            )
        if currency := self._expression(select, part.currency):
            states.choose_currency(survey, select, f"The currency of {table}", currency.sql)
        if missing := [name for name in part.columns if name not in select.columns]:
            survey.guess("events", f"Events have no {' or '.join(missing)}", "this version keeps it elsewhere")
        amount = select.columns.pop("amount", None)
        sales = Sales(survey, select, are_sales=amount is not None)
        if isinstance(amount, Formula):
            sales.terms.append(Term(f"the lines as {self.name} prices them", (amount,)))
        if total := self._expression(select, part.total):
            sales.total = Term("the order's own total", (total,), per_order=True)
        return sales


def _spelled_for(select: Select, fragments: list[str]) -> list[str]:
    """Columns of the main table in the case that they have here, which PostgreSQL insists on."""
    table, alias = select.source.rows, select.source.alias

    def spelled(reference: re.Match[str]) -> str:
        column = table.column(reference[1]) if isinstance(table, Table) else None
        return select.ref(column) if column else reference[0]

    return [re.sub(rf"\b{alias}\.(\w+)", spelled, fragment) for fragment in fragments]


def recognise(survey: Survey) -> list[Application]:
    """Every installation of an application whose tables all appear under one prefix."""
    found = []
    for description in descriptions():
        signature = description.signature
        anchor = next(iter(signature), None)
        for table in survey.tables:
            if anchor and table.name.lower().endswith(anchor) and table.has(signature[anchor]):
                prefix = table.name.lower().removesuffix(anchor)
                family = {
                    each.name.lower().removeprefix(prefix): each
                    for each in survey.tables
                    if each.schema == table.schema and each.name.lower().startswith(prefix)
                }
                successor = family.get(description.superseded_by)
                complete = all(name in family and family[name].has(wanted) for name, wanted in signature.items())
                if complete and not (successor and survey.samples.size(successor)):
                    found.append(Application(survey, description, family))
    return found


def account_libraries(survey: Survey, users: Table) -> list[Application]:
    """Libraries that are known by the columns they give the users table, whatever that is called."""
    fitting = (each for each in descriptions() if each.user_columns and users.has(each.user_columns))
    return [Application(survey, description, {}) for description in fitting]
