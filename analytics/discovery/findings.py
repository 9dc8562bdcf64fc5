"""What discovery is told, and what it finds."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import BeforeValidator, Field

from analytics.config.settings import Settings
from analytics.config.status import MONEY, MoneyStatus, Status
from analytics.db import values
from analytics.discovery.query import Condition, Select
from analytics.discovery.schema.catalog import Table
from analytics.errors import AnalyticsError

MoneyUnit = Literal["whole", "cents"]
Discount = Literal["amount", "per-unit", "percent", "fraction", "none"]


def _texts(value: object) -> object:
    parts = value.split(",") if isinstance(value, str) else value
    return [str(part).strip() for part in parts] if isinstance(parts, list | tuple) else parts


def _figures(given: object) -> object:
    """From ID=AMOUNT, with the amount as people type it."""
    if not isinstance(given, Mapping):
        typed = given if isinstance(given, list | tuple) else [given]
        given = dict(str(each).rpartition("=")[::2] for each in typed)
    with suppress(AnalyticsError):
        figures = {str(key).strip(): values.numbers(pl.Series([str(each)]), "it").item() for key, each in given.items()}
        if None not in figures.values():
            return figures
    raise ValueError("write the amount as 1234.50")


def _orders(given: object) -> object:
    figures = _figures(given)
    if isinstance(figures, dict) and "" in figures:
        raise ValueError("write the order's id and what it came to, as 1042=59.90")
    return figures


def _revenue(given: object) -> object:
    figures = _figures(given)
    if isinstance(figures, dict) and not all(re.fullmatch(r"(\d{4}-(0[1-9]|1[0-2]))?", month) for month in figures):
        raise ValueError("write all the revenue as 56434.10, or a month's as 2026-03=4120.50")
    return figures


class Choices(Settings):
    """The answers to what discovery cannot decide."""

    users: str | None = None
    events: str | None = None
    states: Annotated[list[str], BeforeValidator(_texts), Field(min_length=1)] | None = None
    currency: str | None = None
    money_unit: MoneyUnit | None = None
    discount: Discount | None = None
    amount: str | None = None
    #: What some orders came to, by id, and all the sales, by month or, for all time, under an empty name.
    order: Annotated[dict[str, float], BeforeValidator(_orders), Field(min_length=1)] | None = None
    revenue: Annotated[dict[str, float], BeforeValidator(_revenue), Field(min_length=1)] | None = None
    confirm: bool = False

    @classmethod
    def given(cls, answers: Mapping[str, Any]) -> Self:
        return cls.parse({key: each for key, each in answers.items() if each not in (None, ())}, "the call")


@dataclass(frozen=True)
class Guess:
    relation: str
    what: str
    why: str = ""
    #: The tally that it tells of, if any.
    subject: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.what}: {self.why}." if self.why else f"{self.what}."


@dataclass(frozen=True)
class OpenChoice:
    """Two readings that give different answers. The queries follow `assumed` until it is settled."""

    option: str
    question: str
    assumed: str
    example: str
    #: The option's value that says what is assumed.
    answer_assumed: str = ""

    def __str__(self) -> str:
        return f"{self.question} Settle it with: userlore init {self.answer}"

    def document(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in ("option", "question", "assumed", "example")} | {
            "settle": str(self)
        }

    @property
    def answer(self) -> str:
        return self.example if self.option == MONEY else f"--{self.option} {self.example}"


@dataclass(frozen=True)
class Tally:
    """A column whose values decide which rows count, to be counted for the evidence."""

    subject: str
    rows: Select
    expression: str
    counted: list[object]
    #: The condition that it gave the events, if any, and the option that would change it.
    condition: Condition | None = None
    option: str | None = None
    #: Every value that was seen, or that is understood if it comes later.
    known: list[object] = field(default_factory=list)
    #: The values that their words do not settle.
    doubtful: list[object] = field(default_factory=list)
    #: The rows in which a run looks for new values, if that is cheap.
    watched: Select | None = None

    @property
    def is_telling(self) -> bool:
        return self.option == "states" or len(self.known) > 1

    @property
    def strangers(self) -> str | None:
        """A query for the values that came later and are not known, each with its number of rows."""
        if not (source := self.watched if self.option == "currency" else self.rows):
            return None
        rows = source.selecting({"seen": self.expression, "row_count": "count(*)"}, group_by=[self.expression])
        rows.where(f"({rows.sql.among(self.expression, self.known)}) is not true", "")
        return rows.text()


@dataclass(frozen=True)
class Receipt:
    """One order, as we read it and as the database has it."""

    order: str
    date: str | None
    #: Why it is shown.
    why: str
    #: Our figure, or None if the order does not count.
    ours: float | None
    #: Its states, and its figures that the reading does not use.
    labels: dict[str, str]
    unused: dict[str, float]
    lines: list[dict[str, str | float]]
    #: The rows of other tables that belong to it, by table.
    related: dict[str, list[dict[str, str | float]]]


@dataclass
class Discovery:
    selects: dict[str, Select] = field(default_factory=dict)
    #: Further events: refunds, and payments that belong to no order.
    further_events: list[Select] = field(default_factory=list)
    applications: list[str] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    open_choices: list[OpenChoice] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    #: The choices that had something to decide.
    used_choices: set[str] = field(default_factory=set)
    currency: str | None = None
    money: MoneyStatus = "none"
    #: What proves the money, or else what stands against it.
    grounds: list[str] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    #: Tables of refunds that are empty so far, so that nothing shows how to read them.
    dormant: list[Table] = field(default_factory=list)
    watch: dict[str, str] = field(default_factory=dict)
    #: How many readings give the figures that the user knows, if any were given, and why none of them was taken.
    fits: int | None = None
    misfit: str | None = None
    #: A query that counts the orders that have no lines.
    lineless_orders: Select | None = None

    @property
    def queries(self) -> dict[str, str]:
        """For a run, which drops the events of unknown users itself, and counts them."""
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

    def confirm(self) -> None:
        """Accept the reading of every open choice."""
        if self.money == "open":
            has_money = "events" in self.selects and "amount" in self.selects["events"].columns
            self.money, self.grounds = "confirmed" if has_money else "none", ["You accepted the reading shown."]
        self.open_choices = []

    @property
    def status(self) -> Status:
        """What a run must know of this, as the config keeps it."""
        return Status(money=self.money, open={each.option: str(each) for each in self.open_choices}, watch=self.watch)
