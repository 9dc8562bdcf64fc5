"""What an analysis says about itself. The commands, the config, the tables, `show` and the report follow from it.

`userlore --help` loads every declaration, so neither this file nor any of them imports polars or NumPy.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from analytics.config.settings import Settings
from analytics.wording import number, percent

if TYPE_CHECKING:
    from analytics.analyses.model import Model

ItsSettings = TypeVar("ItsSettings", bound=Settings)
#: A TypedDict of JSON values: what `--json` prints, and what the ledger keeps for the report.
ItsFigures = TypeVar("ItsFigures", bound=Mapping[str, object])
PublishedFigures = TypeVar("PublishedFigures", covariant=True)
Row = dict[str, Any]
#: Stands for any numeric column of [users].
NUMBERS = "users.*"


class Lookup(NamedTuple):
    """A column of the row in `table` whose key is in our column `by`."""

    table: "Table"
    column: str
    by: str


@dataclass(frozen=True, eq=False)
class Table:
    """A result table.

    A column's kind is integer, real, text, key (text within the key) or time; or `user` or `item`, for the
    application's own ids.
    """

    name: str
    key: tuple[str, ...]
    columns: Mapping[str, str]
    #: For a table with one row for each user: what the view `users` shows of it, by the name that it has there.
    in_view: Mapping[str, str | Lookup] = field(default_factory=dict)
    #: Columns that came after the table's first release. The migration adds them.
    added: tuple[str, ...] = ()

    def fits(self, columns: Iterable[str]) -> bool:
        """Whether a table with these columns can be this one, in any format."""
        return self.columns.keys() <= {*columns, *self.added}

    @property
    def by_user(self) -> bool:
        return self.key[0] == "user_id"


@dataclass(frozen=True)
class Reads:
    """What is read from the application's database for an analysis."""

    #: Columns of [users], beside the id.
    profile: tuple[str, ...] = ()
    #: The further numeric columns of [users].
    numbers: bool = False
    #: [events] and [items].
    events: bool = False
    #: Whether its results depend on the events' amounts, so that it waits while those are in doubt.
    money: bool = False
    #: Sets of columns, such as `events.item_id`. Once the queries return none of them whole, its rows are removed.
    needs: tuple[tuple[str, ...], ...] = ((),)

    def is_met_by(self, columns: frozenset[str]) -> bool:
        return any(map(columns.issuperset, self.needs))


class Grid(NamedTuple):
    """A table for the terminal."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]

    @classmethod
    def of_shares(cls, label: str, users: Mapping[str, int], total: int) -> "Grid":
        return cls((label, "users", "share"), [(name, number(n), percent(n / total)) for name, n in users.items()])


class Fact(NamedTuple):
    """A line at the top of `show`."""

    label: str
    text: str


class Published(Protocol[PublishedFigures]):
    """What an analysis last published."""

    @property
    def figures(self) -> PublishedFigures: ...

    def rows(self, table: Table) -> list[Row]: ...


@dataclass(frozen=True)
class Show(Generic[ItsFigures]):
    """How one user's rows of `table` appear in `show`: under `key` in its JSON, and as `lines` in the terminal."""

    key: str
    table: Table
    lines: Callable[[list[Row]], Iterable[Fact | Grid]]
    #: Orders the rows, or adds to them.
    complete: Callable[[list[Row], Published[ItsFigures]], list[Row]] | None = None


@dataclass(frozen=True, kw_only=True)
class Storage:
    """How an analysis's model is kept from one run to the next."""

    #: After this many days of newer data it is fitted anew.
    lifetime: int | None = None
    #: Settings that can change without a new fit.
    scoring_settings: tuple[str, ...] = ()
    #: Whether the model, the figures or a table without user ids can describe one user.
    keeps_individuals: bool = False
    #: Whether a model is put aside when the settings change, to be used again when they change back.
    outlasts_trials: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis(Generic[ItsSettings, ItsFigures]):
    #: Of its command, its config section, its report template and, with underscores, its `Project` method.
    name: str
    #: Its heading in the terminal.
    title: str
    #: Its command's help. Without any, it is only ever part of `run`.
    help: str | None
    settings: type[ItsSettings]
    figures: type[ItsFigures]
    #: Imports the model's class.
    model: Callable[[], "type[Model[ItsSettings, ItsFigures]]"]
    reads: Reads
    #: Its figures in the terminal.
    describe: Callable[[ItsFigures], Iterable[str | Grid]]
    tables: tuple[Table, ...] = ()
    show: Show[ItsFigures] | None = None
    #: The columns that it asks `Dataset.earlier` for, by table: its own, or those of an analysis before it.
    builds_on: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    storage: Storage | None = None
    #: Whether its model has a `backtest`.
    predicts: bool = False
    #: The most rows that it writes for one user, if a setting decides that.
    rows_a_user: Callable[[ItsSettings], int] | None = None
    #: A slow import that fitting needs. It is loaded while the data is read.
    fits_with: str | None = None


AnyAnalysis = Analysis[Any, Any]
