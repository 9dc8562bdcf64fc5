"""What discovery is told, and what it finds."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from analytics.config.settings import Settings
from analytics.discovery.formulas import Expression
from analytics.discovery.query import Select
from analytics.errors import AnalyticsError

MoneyUnit = Literal["whole", "cents"]
Discount = Literal["amount", "per-unit", "percent", "fraction", "none"]


def _texts(value: object) -> object:
    parts = value.split(",") if isinstance(value, str) else value
    return [str(part).strip() for part in parts] if isinstance(parts, list | tuple) else parts


class Choices(Settings):
    """The answers to what discovery cannot decide."""

    users: str | None = None
    events: str | None = None
    states: Annotated[list[str], BeforeValidator(_texts), Field(min_length=1)] | None = None
    currency: str | None = None
    money_unit: MoneyUnit | None = None
    discount: Discount | None = None


@dataclass(frozen=True)
class Guess:
    relation: str
    what: str
    why: str = ""

    def __str__(self) -> str:
        return f"{self.what}: {self.why}." if self.why else f"{self.what}."


@dataclass(frozen=True)
class OpenChoice:
    """Two readings that give different answers. The queries follow `assumed` until it is settled."""

    option: str
    question: str
    assumed: str
    example: str

    def __str__(self) -> str:
        return f"{self.question} Settle it with: userlore init --{self.option} {self.example}"


@dataclass(frozen=True)
class Tally:
    """A column whose values decide which rows count, to be counted for the evidence."""

    subject: str
    rows: Select
    expression: str
    counted: list[object]


@dataclass(frozen=True)
class OrderTotal:
    """The orders' own total, to set beside the sum of their lines. The expressions fit the events query."""

    key: Expression
    amount: Expression
    name: str


@dataclass
class Discovery:
    selects: dict[str, Select] = field(default_factory=dict)
    #: Further events: refunds, and payments that belong to no order.
    further_events: list[Select] = field(default_factory=list)
    #: Whether the events' money is net of refunds already.
    refunded: bool = False
    applications: list[str] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    open_choices: list[OpenChoice] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    currency: str | None = None
    order_total: OrderTotal | None = None
    #: A query that counts the orders that have no lines.
    lineless_orders: Select | None = None

    @property
    def queries(self) -> dict[str, str]:
        """For a run, which drops the events of guests and of unknown users itself, and counts them."""
        return self._queries(rechecked=False)

    @property
    def written_queries(self) -> dict[str, str]:
        """For a config file: each query alone gives the totals."""
        return self._queries(rechecked=True)

    def _queries(self, rechecked: bool) -> dict[str, str]:
        def text(select: Select) -> str:
            return (select if rechecked else select.without_rechecked()).text()

        queries = {name: text(select) for name, select in self.selects.items()}
        for loose in self.further_events:
            padded = {name: loose.columns.get(name, "null") for name in self.selects["events"].columns}
            queries["events"] += f"\nunion all\n{text(loose.selecting(padded))}"
        return queries

    @property
    def notes(self) -> list[str]:
        return [f"{guess.what}." for guess in self.guesses]

    def require_settled(self) -> None:
        if self.open_choices:
            listed = "\n".join(f"- {choice}" for choice in self.open_choices)
            raise AnalyticsError(
                f"The database can be read in more than one way.\n{listed}\n"
                "Give init your --db and all the answers at once, or write the queries in analytics.toml."
            )
