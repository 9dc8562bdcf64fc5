"""Fitting a description's fragments of SQL to the version of the application that is installed."""

import html
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from analytics.db import values
from analytics.discovery.formulas import Expression, Formula, formula
from analytics.discovery.infer.descriptions import Additions, Description, QuerySection
from analytics.discovery.query import Select
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.survey import Survey

PLACEHOLDER = re.compile(r"\{([\w.:']+)\}")
ALIASED_TABLE = re.compile(r"\{(\w+)\} (\w+)")
ENTITY = re.compile(r"&#?\w+;")
#: These are undone even if no name has them yet. Others are if the first rows have them.
USUAL_ENTITIES = ("&lt;", "&gt;", "&quot;", "&#039;", "&amp;")
SEARCHED_ROWS = 50_000
MOST_ENTITIES = 16


@dataclass
class Installation:
    survey: Survey
    description: Description
    prefix: str = ""
    #: The tables that share the prefix, by the rest of their name.
    tables: dict[str, Table] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.description.name

    @property
    def network_prefix(self) -> str:
        network = self.description.network
        return re.sub(f"(?<=_)(?:{network.site})$", "", self.prefix) if network else self.prefix

    def matching(self, patterns: list[str]) -> set[Table | Column]:
        """Each `table` and `table.column`, of this site and of the others in its network."""
        network, found = self.description.network, set[Table | Column]()
        prefix = re.compile(re.escape(self.network_prefix.lower()) + (f"(?:{network.site})?" if network else ""))
        for table in self.survey.tables:
            if start := prefix.match(table.name.lower()):
                for name, _, column in (each.partition(".") for each in patterns):
                    if fnmatchcase(start.string[start.end() :], name):
                        columns = {each for each in table.columns if fnmatchcase(each.name.lower(), column)}
                        found |= columns if column else {table}
        return found

    def finds_rows(self, queries: list[str]) -> bool:
        query = Fitter(self, {}).accepted(queries, "")
        return bool(query and self.survey.db.execute(f"{query} limit 1"))

    def query(self, table: str, alias: str) -> "QueryFitter":
        return self.extending(Select.of(self.survey.sql, self.tables[table], alias))

    def extending(self, select: Select) -> "QueryFitter":
        return QueryFitter(self, {select.source.alias: select.table}, select)

    def add_query(self, relation: str, part: QuerySection) -> "QueryFitter":
        fitter = self.query(part.table, part.alias)
        self.survey.found.selects[relation] = fitter.select
        self.survey.guess(relation, f"{relation.capitalize()} are {part.about}", f"as {self.name} keeps them")
        return fitter


@dataclass
class Fitter:
    installation: Installation
    #: The table behind each alias.
    named: dict[str, Table]

    def accepted(self, fragments: list[str], before: str, after: str = "") -> Formula | None:
        db = self.installation.survey.db
        for fragment in filter(None, map(self._filled, fragments)):
            try:
                db.execute(f"{before} {fragment} {after} limit 0")
            except db.driver_error:
                continue
            return fragment
        return None

    def _tables_in(self, fragment: str) -> dict[str, Table]:
        tables = self.installation.tables
        return {alias: tables[name] for name, alias in ALIASED_TABLE.findall(fragment) if name in tables}

    def _filled(self, fragment: str) -> Formula | None:
        """None if this installation lacks a table or a column that the fragment names in braces."""
        named, pieces = self.named | self._tables_in(fragment), PLACEHOLDER.split(fragment.strip())
        parts = [
            self._placed(piece, named) if place % 2 else self._spelled(piece, named)
            for place, piece in enumerate(pieces)
        ]
        known = [part for part in parts if part is not None]
        return formula("{}" * len(parts), *known) if len(known) == len(parts) else None

    def _spelled(self, text: str, named: dict[str, Table]) -> str:
        """With columns in the case that they have here, which PostgreSQL insists on."""

        def spelled(reference: re.Match[str]) -> str:
            column = named[reference[1]].column(reference[2]) if reference[1] in named else None
            return f"{reference[1]}.{self.installation.survey.sql.name(column.name)}" if column else reference[0]

        return re.sub(r"\b(\w+)\.(\w+)", spelled, text)

    def _placed(self, placeholder: str, named: dict[str, Table]) -> Expression | None:
        installation, survey = self.installation, self.installation.survey
        if placeholder.startswith("'"):
            return survey.sql.literal(installation.prefix + placeholder.strip("'"))
        name, _, path = placeholder.partition(":")
        alias, _, column_name = name.partition(".")
        if not column_name:
            return installation.tables[name].in_sql(survey.sql) if name in installation.tables else None
        if alias not in named or not (column := named[alias].column(column_name)):
            return None
        ref = f"{alias}.{survey.sql.name(column.name)}"
        if path:
            return survey.sql.json_at(ref, path.split("."))
        if column_name in installation.description.mixed_columns:
            parsing: list[str] | None = survey.sql.parsed(ref, values.Notation(), str(column))
        else:
            parsing = survey.parsing(ref, column)
        return f"\n{' ' * 13}".join(parsing) if parsing else survey.unparsed(ref, column)


@dataclass
class QueryFitter(Fitter):
    select: Select

    def expression(self, fragments: list[str]) -> Formula | None:
        return self.accepted(fragments, "select", f"from {self.select.tables}")

    def test(self, fragments: list[str]) -> Formula | None:
        return self.accepted(fragments, f"select 1 from {self.select.tables} where")

    def join(self, fragments: list[str]) -> None:
        """Of the joins that are accepted, one whose tables have rows is preferred."""
        samples, select = self.installation.survey.samples, self.select
        for fragment in sorted(fragments, key=lambda each: not all(map(samples.size, self._tables_in(each).values()))):
            if join := self.accepted([fragment], f"select 1 from {select.tables}"):
                select.written_joins.append(join.sql)
                self.named |= self._tables_in(fragment)
                # No alias that is made up later may be one of these.
                select.aliases |= {f"written {alias}": alias for alias in re.findall(r"(\w+) on ", fragment)}
                return

    def extend(self, relation: str, part: Additions) -> None:
        survey, name, select = self.installation.survey, self.installation.name, self.select
        for fragments in part.joins:
            self.join(fragments)
        for column, fragments in part.columns.items():
            if column not in select.columns and (expression := self.expression(fragments)):
                select.columns[column] = expression
                if relation == "users":
                    survey.guess(relation, f"Profile column {column} is where {name} keeps it")
        for why, fragments in part.keep.items():
            if test := self.test(fragments):
                select.where(test.sql, why)
                survey.guess(relation, f"{relation.capitalize()} {why} are left out", f"as {name} marks them")
        for column in filter(select.columns.__contains__, part.escaped):
            select.columns[column] = self._unescaped(str(select.columns[column]))

    def _unescaped(self, text: str) -> str:
        survey = self.installation.survey
        first = self.select.selecting({"seen": text}, limit=SEARCHED_ROWS).text()
        rows = survey.db.execute(f"select distinct seen from ({first}) q where seen like '%&%;%'")
        seen = {entity for (each,) in rows for entity in ENTITY.findall(each) if html.unescape(entity) != entity}
        entities = [*sorted(seen - set(USUAL_ENTITIES))[:MOST_ENTITIES], *USUAL_ENTITIES]
        # An ampersand comes last, or it would make entities of the text that follows it.
        for entity in sorted(entities, key=lambda each: html.unescape(each) == "&"):
            text = f"replace({text}, {survey.sql.literal(entity)}, {survey.sql.literal(html.unescape(entity))})"
        return text
