"""The files in apps/, each of which describes a known application. docs/applications.md explains the format.

A file gives a signature and fragments of SQL. Versions differ, so a fragment is used only if the database
accepts it, and of a list of fragments the first such.
"""

import tomllib
from functools import cache
from importlib.resources import files
from string import Template
from typing import Annotated, Any, Literal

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
    #: The columns whose text has HTML entities.
    escaped: list[str] = []


class UsersSection(Additions):
    table: Alternatives = []


class QuerySection(Additions):
    """A whole query."""

    about: str
    table: str
    alias: str


class Lines(Section):
    table: str
    alias: str
    #: Its column for the order, and the orders' column that this matches.
    order: str
    key: str = "id"


class Figure(Section):
    """Money that stands once for each order: on the events' rows, or summed over the rows of `table`."""

    amount: Alternatives
    per_line: bool = False
    table: str = ""
    alias: str = ""
    joins: list[Alternatives] = []
    #: The rows that count. Unlike a join, the figure cannot do without it.
    where: Alternatives = []
    #: The id of the order that a row belongs to.
    order: Alternatives = []
    #: Whether it is left out unless some row has it, as few installations do.
    rare: bool = False
    #: What else it accounts for, if the database accepts it.
    understood: list[str] = []


class Refund(Figure):
    occurred_at: Alternatives = []
    #: It takes off no more than the sale brought, or else the share of that which it is of the order's total.
    limit: Literal["sale", "share"] = "sale"


class EventsSection(QuerySection):
    lines: Lines | None = None
    #: The column for the user, as `column` or `table.column`, and the table's column for the order's state.
    owner: str = ""
    state: str = ""
    #: Which rows are orders, if the table holds other things too.
    states_where: str | None = None
    sales: list[str] = []
    not_sales: list[str] = []
    currency: Alternatives = []
    #: The buyer's e-mail address, by which a guest's order may be a user's.
    email: Alternatives = []
    #: Completes "Times are …".
    times: str = ""
    #: What a line is sold for.
    price: Alternatives = []
    #: Each by what it is called. The final `total` is the prices less the discounts plus the charges.
    discounts: dict[str, Figure] = {}
    charges: dict[str, Figure] = {}
    total: Figure | None = None
    refunds: dict[str, Refund] = {}
    #: Each `table` and `table.column` that cannot change the revenue. `*` stands for any letters.
    understood: list[str] = []


class Network(Section):
    """Several sites in one database."""

    #: A pattern for what a site adds to the prefix of its tables.
    site: str
    shared_tables: list[str]


class Description(Section):
    name: str
    #: Tables, without their prefix, and columns that they must have.
    signature: dict[str, list[str]] = {}
    #: Instead of a signature: columns of the users table.
    user_columns: list[str] = []
    #: Queries of which any row shows that the application does not use this layout.
    unless: list[Alternatives] = []
    network: Network | None = None
    #: Columns whose other rows hold other things, and so do not show how their numbers are written.
    mixed_columns: list[str] = []
    #: Whether its events serve only where there are no sales.
    secondary: bool = False
    #: Whether it only records payments, and so gives way to any orders.
    payments_only: bool = False
    users: UsersSection = UsersSection()
    events: EventsSection | None = None
    items: QuerySection | None = None


def _merged(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in own if isinstance(base.get(key), dict) and key != "signature")
    return base | own | {key: _merged(base[key], own[key]) for key in both}


def _expanded(value: Any, parts: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(each, parts) for key, each in value.items()}
    if isinstance(value, list):
        return [_expanded(each, parts) for each in value]
    return _expanded(Template(value).substitute(parts), parts) if isinstance(value, str) and "$" in value else value


def _description(own: dict[str, Any], all_files: dict[str, dict[str, Any]]) -> Description:
    """`extends` names a file that applies wherever this one is silent. Each of `parts` is put in for its $name."""
    whole = _merged(all_files[own["extends"]] if "extends" in own else {}, own)
    rest = {key: each for key, each in whole.items() if key not in ("extends", "parts")}
    return Description.model_validate(_expanded(rest, whole.get("parts", {})))


@cache
def descriptions() -> list[Description]:
    folder = files("analytics.discovery") / "apps"
    found = sorted((file for file in folder.iterdir() if file.name.endswith(".toml")), key=lambda file: file.name)
    read = {file.name: tomllib.loads(file.read_text(encoding="utf-8")) for file in found}
    return [_description(each, read) for each in read.values()]
