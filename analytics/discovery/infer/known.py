"""Known applications, each described by a file in apps/.

A file gives a signature and fragments of SQL, in which {name} is a table without its prefix. Versions
differ, so a fragment is used only if the database accepts it, and of a list of fragments the first such.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from analytics.discovery.infer import states
from analytics.discovery.query import Select
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.survey import Survey


@cache
def descriptions() -> list[dict[str, Any]]:
    folder = files("analytics.discovery") / "apps"
    found = sorted((file for file in folder.iterdir() if file.name.endswith(".toml")), key=lambda file: file.name)
    read = {file.name: tomllib.loads(file.read_text(encoding="utf-8")) for file in found}
    return [read.get(each.get("extends", ""), {}) | each for each in read.values()]


@dataclass
class Application:
    survey: Survey
    description: dict[str, Any]
    #: The tables that share the signature's prefix, by the rest of their name.
    tables: dict[str, Table]

    @property
    def name(self) -> str:
        return str(self.description["name"])

    @property
    def users_table(self) -> Table | None:
        wanted = _alternatives(self.description.get("users", {}).get("table", []))
        return next((self.tables[name] for name in wanted if name in self.tables), None)

    @property
    def events_table(self) -> Table | None:
        return self.tables.get(self.description.get("events", {}).get("table"))

    @property
    def owner(self) -> Column | None:
        """The events' column for the user."""
        table = self.events_table
        return table.column(self.description["events"].get("owner", "")) if table else None

    def _filled(self, fragment: str) -> str | None:
        if any(name not in self.tables for name in re.findall(r"\{(\w+)\}", fragment)):
            return None
        return re.sub(r"\{(\w+)\}", lambda name: self.survey.sql.table(self.tables[name[1]]), fragment.strip())

    def _names_empty_table(self, fragment: str) -> bool:
        named = (self.tables.get(name) for name in re.findall(r"\{(\w+)\}", fragment))
        return any(table and not self.survey.samples.size(table) for table in named)

    def _accepted(self, fragments: str | list[str], before: str, after: str = "") -> str | None:
        for fragment in filter(None, map(self._filled, _alternatives(fragments))):
            try:
                self.survey.db.execute(f"{before} {fragment} {after} limit 0")
            except self.survey.db.driver_error:
                continue
            return fragment
        return None

    def _expression(self, select: Select, fragments: str | list[str]) -> str | None:
        return self._accepted(_spelled_for(select, fragments), "select", f"from {select.tables}")

    def extend(self, select: Select, relation: str) -> None:
        """Add the joins, columns and conditions that the file gives for this relation."""
        part = self.description.get(relation, {})
        for fragments in part.get("joins", []):
            choices = sorted(_spelled_for(select, fragments), key=self._names_empty_table)
            select.joins += filter(None, [self._accepted(choices, f"select 1 from {select.tables}")])
        for name, fragments in part.get("columns", {}).items():
            if name not in select.columns and (expression := self._expression(select, fragments)):
                select.columns[name] = expression
                if relation == "users":
                    self.survey.guess(relation, f"Profile column {name} is where {self.name} keeps it")
        for why, fragments in part.get("keep", {}).items():
            if test := self._accepted(_spelled_for(select, fragments), f"select 1 from {select.tables} where"):
                select.where(test, why)
                self.survey.guess(relation, f"{relation.capitalize()} {why} are left out", f"as {self.name} marks them")

    def query(self, relation: str) -> Select | None:
        part = self.description.get(relation)
        if not part or part["table"] not in self.tables:
            return None
        select = Select.of(self.survey.sql, self.tables[part["table"]], part["alias"])
        self.survey.guess(relation, f"{relation.capitalize()} are {part['about']}", f"as {self.name} keeps them")
        self.extend(select, relation)
        if state := self._expression(select, part.get("state", [])):
            known = dict.fromkeys(part.get("sales", []), True) | dict.fromkeys(part.get("not_sales", []), False)
            subject = f"{self.tables[part['table']]}.{state.partition('.')[2]}"
            # The table may hold other things than orders, whose states are no question.
            source = select.source
            if scope := part.get("states_where"):
                source = f"(select {state} from {source} where {scope}) {part['alias']}"
            states.count_states(self.survey, select, subject, source, state, known)
        if currency := self._expression(select, part.get("currency", [])):
            states.choose_currency(self.survey, select, f"The currency of {self.tables[part['table']]}", currency)
        if relation == "events" and (missing := [name for name in part["columns"] if name not in select.columns]):
            self.survey.guess(relation, f"Events have no {' or '.join(missing)}", "this version keeps it elsewhere")
        if total := self._expression(select, part.get("total", [])):
            self.survey.found.order_total = (select.columns["order_id"], total, "the orders' own totals")
        return select


def _alternatives(fragments: str | list[str]) -> list[str]:
    return [fragments] if isinstance(fragments, str) else fragments


def _spelled_for(select: Select, fragments: str | list[str]) -> list[str]:
    """Columns of the main table in the case that they have here, which PostgreSQL insists on."""
    table, alias = next(iter(select.aliases.items()))

    def spelled(reference: re.Match[str]) -> str:
        column = table.column(reference[1]) if isinstance(table, Table) else None
        return select.ref(column) if column else reference[0]

    return [re.sub(rf"\b{alias}\.(\w+)", spelled, fragment) for fragment in _alternatives(fragments)]


def recognise(survey: Survey) -> list[Application]:
    """Every installation of an application whose tables all appear under one prefix."""
    found = []
    for description in descriptions():
        signature: dict[str, list[str]] = description.get("signature", {})
        anchor = next(iter(signature), None)
        for table in survey.tables:
            if anchor and table.name.lower().endswith(anchor) and table.has(signature[anchor]):
                prefix = table.name.lower().removesuffix(anchor)
                family = {
                    each.name.lower().removeprefix(prefix): each
                    for each in survey.tables
                    if each.schema == table.schema and each.name.lower().startswith(prefix)
                }
                successor = family.get(description.get("superseded_by", ""))
                complete = all(name in family and family[name].has(wanted) for name, wanted in signature.items())
                if complete and not (successor and survey.samples.size(successor)):
                    found.append(Application(survey, description, family))
    return found


def account_libraries(survey: Survey, users: Table) -> list[Application]:
    """Libraries that are known by the columns they give the users table, whatever that is called."""
    fitting = (each for each in descriptions() if "user_columns" in each and users.has(each["user_columns"]))
    return [Application(survey, description, {}) for description in fitting]
