"""Which column points to which table: declared, or suggested by its name and borne out by its values."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

import polars as pl

from analytics.discovery.schema import names
from analytics.discovery.schema import vocabulary as v
from analytics.discovery.schema.catalog import Column, Table
from analytics.discovery.schema.samples import Samples

#: A fitting name needs this share of its values found. Real tables have orphans.
NAMED_OVERLAP = 0.3
UNNAMED_OVERLAP = 0.9
#: A column for the first kind of thing may point to a table of the second.
SYNONYMS = (
    (v.OWNER, f".*({v.PERSON})|account|person"),
    (f"{v.PRODUCT}|sku|stock", f".*({v.PRODUCT})|catalog(ue)?"),
    ("order|ord|sale|invoice|inv|header", ".*(order|sale|invoice|purchase)"),
)


@dataclass(frozen=True)
class Link:
    column: Column
    target: Column
    reason: str

    def __str__(self) -> str:
        return f"{self.column} → {self.target} ({self.reason})"


class Links:
    def __init__(self, tables: list[Table], samples: Samples):
        self.tables, self.samples = tables, samples
        self._links: dict[Column, Link | None] = {}
        self._by_ending: dict[str, list[Table]] = defaultdict(list)
        self._by_key: dict[str, list[Table]] = defaultdict(list)
        self._by_synonym = [[table for table in tables if table.called(kind)] for _, kind in SYNONYMS]
        self._suggested: dict[Column, list[Table]] = {}
        for table in tables:
            for start in range(max(len(table.stem) - 2, 1)):
                self._by_ending[table.stem[start:]].append(table)
            key = table.primary_key
            if key and key.key != "id" and not key.references:
                self._by_key[key.key].append(table)

    def key(self, table: Table) -> Column | None:
        """The column that identifies a row: the primary key, else one that is named like it."""
        if table.primary_key:
            return table.primary_key
        own = [each for each in table.columns if (thing := names.referent(each.key)) and table.stem.endswith(thing)]
        own = [each for each in own if not self._names_another(each)]
        own.sort(key=lambda each: not each.called(".*id|id.*"))
        return next(iter(table.named("id") + own + table.named("uuid|guid|uid|code|sku")), None)

    def _names_another(self, column: Column) -> bool:
        """film_category.category_id is the key of category, not its own."""
        namesakes = self._by_ending.get(names.referent(column.key) or "", [])
        table = column.table
        return any(len(each.stem) < len(table.stem) and each.handicap <= table.handicap for each in namesakes)

    def parents(self, table: Table) -> list[Link]:
        return [link for column in table.columns if (link := self.of(column))]

    def children(self, table: Table, called: str = ".*") -> list[Link]:
        others = (other for other in self.tables if other is not table and other.called(called))
        return [link for other in others for link in self.between(other, table)]

    def between(self, child: Table, parent: Table) -> list[Link]:
        likely = (column for column in child.columns if parent in self.suggested(column))
        return [link for column in likely if (link := self.of(column)) and link.target.table is parent]

    def of(self, column: Column) -> Link | None:
        if column not in self._links:
            self._links[column] = self._find(column)
        return self._links[column]

    def suggested(self, column: Column) -> list[Table]:
        """The tables that the name alone points to, likeliest first."""
        if column not in self._suggested:
            self._suggested[column] = [column.references.table] if column.references else self._by_name(column)
        return self._suggested[column]

    def _by_name(self, column: Column) -> list[Table]:
        own = column.table
        if column.kind in ("time", "boolean", "other") or column.key == "id":
            return []
        thing = names.referent(column.key)
        if thing and own.stem.endswith(thing) and column is self.key(own):
            return []
        bare = thing or column.key

        def nearest(tables: list[Table]) -> list[Table]:
            def distance(table: Table) -> tuple[int, ...]:
                kinship = sum(takewhile(bool, map(str.__eq__, table.stem, own.stem)))  # order_statuses for orders
                return table.schema != own.schema, table.handicap, -kinship * (kinship > 3), len(table.stem)

            return sorted(tables, key=distance)

        ending = nearest(self._by_ending.get(bare, []))
        found = [table for table in ending if table.stem == bare] + nearest(self._by_key.get(column.key, []))
        if thing or names.matches(f"{v.OWNER}|{v.PRODUCT}|order|sku", bare):
            found += [table for table in ending if not table.called(v.STAFF) or names.matches(v.STAFF, bare)]
            tails = ("".join(names.words(column.name)[start:]) for start in range(1, 4))
            for tail in filter(None, map(names.referent, tails)):
                found += nearest([each for each in self._by_ending.get(tail, []) if each.stem == tail])
            for (kind, _), tables in zip(SYNONYMS, self._by_synonym, strict=True):
                if names.matches(kind, bare) and not any(each.stem == bare for each in found):
                    found += nearest([each for each in tables if not each.called(v.STAFF)])
        return [table for table in dict.fromkeys(found) if table is not own][:6]

    def _find(self, column: Column) -> Link | None:
        if column.references:
            return Link(column, column.references, "a foreign key")
        if (
            column.key == "order"
            and column.kind == "integer"
            and not column.table.called(f"{v.LINES}|{v.PAYMENTS}|{v.REFUNDS}")
        ):
            return None  # It is a sort order.
        for table in self.suggested(column):
            twins = [each for each in table.columns if each.key == column.key and self.samples.looks_unique(each)]
            spare = table.named("id|uuid|guid|sku|code|number") if column.kind in ("text", "uuid") else []
            for target in dict.fromkeys(filter(None, [*twins, self.key(table), *spare])):
                share = self.samples.overlap(column, target)
                if share is None and target is self.key(table):
                    return Link(column, target, "by name")
                if share and share >= NAMED_OVERLAP:
                    return Link(column, target, f"by name, and {share:.0%} of sampled values match")
        return None

    def kinds_naming(self, column: Column, table: Table) -> tuple[Column | None, list[str]]:
        """For an id such as owner_id: the column owner_type beside it, and those of its values that mean the table."""
        kind = self.samples.label(column.table, f"{re.escape(column.key.removesuffix('id'))}type")
        kinds: list[str] = self.samples.filled(kind).unique().to_list() if kind else []
        return kind, sorted(each for each in kinds if names.words(each)[-1:] == names.words(table.name)[-1:])

    def by_values(self, child: Table, parent: Table) -> Link | None:
        """A link that no name suggests. Small whole numbers match anything, so they need an id's name."""
        key = self.key(parent)
        targets = [each for each in (key, *parent.named("email|username|login")) if each]
        for column in child.columns:
            if column is self.key(child) or column.kind not in ("integer", "text", "uuid", "binary") or self.of(column):
                continue
            ids = self.samples.filled(column).unique()
            for target in targets if len(ids) > 1 and not column.called(v.BYSTANDER) else []:
                if self._could_be(column, ids, target):
                    share = self.samples.overlap(column, target) or 0
                    if share >= UNNAMED_OVERLAP:
                        self._links[column] = Link(column, target, f"{share:.0%} of sampled values match")
                        return self._links[column]
        return None

    def _could_be(self, column: Column, ids: pl.Series, target: Column) -> bool:
        known = self.samples.filled(target)
        if ids.dtype != known.dtype or not ids.dtype.is_integer():
            return ids.dtype == known.dtype and ids.dtype in (pl.String, pl.Binary)
        if (known > 1000).all():
            return True
        initials = f"{target.table.stem[:1]}(id|no|ref|key)|{target.table.stem[:3]}.{{0,3}}(id|no|ref|key)"
        return column.called(initials)
