"""Recognising a known application, and making its queries."""

from analytics.discovery.infer.described_sales import described_sales
from analytics.discovery.infer.descriptions import Description, descriptions
from analytics.discovery.infer.fragments import Installation
from analytics.discovery.infer.people import People
from analytics.discovery.query import Select
from analytics.discovery.sales import Sales
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.survey import Survey


class Application(Installation):
    @property
    def users_table(self) -> Table | None:
        wanted = self.description.users.table
        return next((self.tables[name] for name in wanted if name in self.tables), None)

    @property
    def events_table(self) -> Table | None:
        return self.tables.get(self.description.events.table) if self.description.events else None

    @property
    def owner(self) -> Column | None:
        """The column that says whose an event is."""
        if not (events := self.description.events):
            return None
        name, _, column = events.owner.rpartition(".")
        table = self.tables.get(name or events.table)
        return table.column(column) if table else None

    @property
    def has_events(self) -> bool:
        events = self.description.events
        return events is not None and self.finds_rows(
            [f"select 1 from {{{events.table}}} {events.alias} where {events.states_where or '1 = 1'}"]
        )

    def extend_users(self, users: Select) -> None:
        self.extending(users).extend("users", self.description.users)

    def add_events_and_items(self, people: People) -> Sales:
        events, items = self.description.events, self.description.items
        assert events
        sales = described_sales(self, events, people, self.owner or people.identity)
        if items and items.table in self.tables:
            self.add_query("items", items).extend("items", items)
        return sales


def _installed(survey: Survey, description: Description, schema: str, prefix: str) -> Application | None:
    def family(start: str) -> dict[str, Table]:
        tables = {each.name.lower(): each for each in survey.tables if each.schema == schema}
        return {name[len(start) :]: each for name, each in tables.items() if name.startswith(start.lower())}

    found = Application(survey, description, prefix, family(prefix))
    if network := description.network:
        shared = {name: each for name, each in family(found.network_prefix).items() if name in network.shared_tables}
        found.tables = shared | found.tables
    tables = found.tables
    complete = all(name in tables and tables[name].has(wanted) for name, wanted in description.signature.items())
    return found if complete and not any(map(found.finds_rows, description.unless)) else None


def recognise(survey: Survey) -> list[Application]:
    """Every installation of an application whose tables all appear under one prefix."""
    found = []
    for description in descriptions():
        anchor = next(iter(description.signature), None)
        for table in survey.tables:
            if anchor and table.name.lower().endswith(anchor) and table.has(description.signature[anchor]):
                found.append(_installed(survey, description, table.schema, table.name[: -len(anchor)]))
    return list(filter(None, found))


def account_libraries(survey: Survey, users: Table) -> list[Application]:
    """Libraries that are known by the columns they give the users table, whatever that is called."""
    fitting = (each for each in descriptions() if each.user_columns and users.has(each.user_columns))
    return [Application(survey, description) for description in fitting]
