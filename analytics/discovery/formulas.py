"""Arithmetic in SQL that remembers its columns, so that the query which prints it can make sure they are numbers."""

import re
from dataclasses import dataclass, replace

from analytics.discovery.schema.catalog import Column


@dataclass(frozen=True)
class Operand:
    column: Column
    #: For a column of text: the name of a further column of its table, and the lines that parse it into that.
    parsed_as: str | None = None
    parsing: tuple[str, ...] = ()
    #: For a column of numbers in which text could arrive: a condition that then stops the query.
    guard: str | None = None


@dataclass(frozen=True)
class Formula:
    sql: str
    operands: tuple[Operand, ...] = ()
    #: Whether it is just a column. That needs no guard, as the reader parses or refuses whatever it holds.
    stands_alone: bool = False

    def __str__(self) -> str:
        return self.sql

    def bracketed(self) -> "Formula":
        """In a form that can be multiplied."""
        outermost = self.sql
        while (
            reduced := re.sub(r"\([^()]*\)|\bcase\b((?!\bcase\b).)*?\bend\b", "", outermost, flags=re.DOTALL)
        ) != outermost:
            outermost = reduced
        return replace(self, sql=f"({self.sql})") if re.search("[+-]", outermost) else self


Expression = str | Formula


def formula(template: str, *parts: Expression, **named: Expression) -> Formula:
    """Like `template.format`. Whatever holds a name or a literal is a part, since it may have braces."""
    used = [*parts, *(part for name, part in named.items() if f"{{{name}}}" in template)]
    if len(used) == 1 and isinstance(used[0], Formula) and template.format(*parts, **named) == used[0].sql:
        return used[0]
    operands = (operand for part in used if isinstance(part, Formula) for operand in part.operands)
    return Formula(template.format(*parts, **named), tuple(dict.fromkeys(operands)))
