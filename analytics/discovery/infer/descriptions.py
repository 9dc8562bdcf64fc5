"""The files in apps/, each of which describes a known application.

A file gives a signature and fragments of SQL, in which {name} is a table without its prefix. Versions
differ, so a fragment is used only if the database accepts it, and of a list of fragments the first such.
{alias.column} is a column that takes part in arithmetic or is held as text, and must be a number.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

Alternatives = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Additions(Section):
    """What an application adds to a query."""

    joins: list[Alternatives] = []
    columns: dict[str, Alternatives] = {}
    #: Conditions, by the reason for each.
    keep: dict[str, Alternatives] = {}


class UsersSection(Additions):
    table: Alternatives = []


class QuerySection(Additions):
    """A whole query."""

    about: str
    table: str
    alias: str


class JsonMember(Section):
    column: str
    key: str


class EventsSection(QuerySection):
    #: Further columns of the query, from the table's JSON.
    from_json: dict[str, JsonMember] = {}
    #: The table's columns for the user and for the order's state.
    owner: str = ""
    state: str = ""
    #: Which rows are orders, if the table holds other things too.
    states_where: str | None = None
    sales: list[str] = []
    not_sales: list[str] = []
    currency: Alternatives = []
    total: Alternatives = []


class Description(Section):
    name: str
    #: The file whose sections apply where this one has none.
    extends: str | None = None
    #: The table that each alias in an {alias.column} stands for.
    aliases: dict[str, str] = {}
    #: Each {alias.column} whose other rows hold other things, and so do not show how its numbers are written.
    mixed_columns: list[str] = []
    #: Tables, without their prefix, and columns that they must have.
    signature: dict[str, list[str]] = {}
    #: Instead of a signature: columns of the users table.
    user_columns: list[str] = []
    #: A table that, once it has rows, shows that the application has moved on from this layout.
    superseded_by: str = ""
    #: Whether its events serve only where there are no sales.
    secondary: bool = False
    users: UsersSection = UsersSection()
    events: EventsSection | None = None
    items: QuerySection | None = None


@cache
def descriptions() -> list[Description]:
    folder = files("analytics.discovery") / "apps"
    found = sorted((file for file in folder.iterdir() if file.name.endswith(".toml")), key=lambda file: file.name)
    read = {file.name: tomllib.loads(file.read_text(encoding="utf-8")) for file in found}
    return [Description.model_validate(read.get(each.get("extends", ""), {}) | each) for each in read.values()]
