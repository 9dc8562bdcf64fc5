"""The settings that belong to no one analysis. The config file, the commands and the Python API all use them."""

from collections.abc import Mapping
from datetime import UTC, date, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
)

from analytics.errors import AnalyticsError, suggest


def _split_names(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple):
        return value
    return list(dict.fromkeys(filter(None, (str(name).strip() for name in names))))


def _zone(name: str) -> str:
    if name == "UTC":
        return name
    # These two name no place, and the first would differ from one worker to the next.
    known = {each.lower(): each for each in sorted(available_timezones() - {"localtime", "Factory"})}
    typed = name.strip().lower().replace(" ", "_")
    if typed in known:
        return known[typed]
    cities = {key.rpartition("/")[2]: each for key, each in reversed(known.items()) if not key.startswith("etc/")}
    close = get_close_matches(typed.rpartition("/")[2], cities, n=1, cutoff=0.75)
    example = cities[close[0]] if close else "America/Chicago"
    raise ValueError(f"'{name}' is not a time zone. Write a name from the IANA database, such as {example}")


def _utc_moment(value: Any, info: ValidationInfo) -> datetime:
    """One without an offset is in the section's `time_zone`."""
    try:
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else str(value).strip())
    except ValueError:
        raise ValueError("write a date such as 2026-03-31, or 2026-03-31T18:00+01:00") from None
    zone = info.data.get("time_zone", "UTC")
    if not moment.tzinfo and zone != "UTC":
        moment = moment.replace(tzinfo=ZoneInfo(zone))
    try:
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except OverflowError:
        raise ValueError("write a date within the years 2 to 9998") from None


def _from_config_folder(path: str, info: ValidationInfo) -> str:
    return str(info.context / Path(path).expanduser()) if info.context else path


File = Annotated[str, AfterValidator(_from_config_folder)]
Names = Annotated[list[str], BeforeValidator(_split_names), Field(min_length=1)]
Zone = Annotated[str, AfterValidator(_zone)]
#: Held in UTC without a zone, and dumped with one, so that `updated` does not shift it again.
Moment = Annotated[datetime, BeforeValidator(_utc_moment), PlainSerializer(lambda moment: moment.replace(tzinfo=UTC))]


class Settings(BaseModel):
    """A field's `description` is its option's help, and its `title` what stands for the value there."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: dict[str, Any], where: str, folder: Path | None = None) -> Self:
        """A relative `File` starts at `folder`."""
        try:
            return cls.model_validate(values, context=folder)
        except ValidationError as error:
            problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise AnalyticsError(f"Unknown setting '{key}' in {where}. {suggest(key, cls.model_fields)}")
        reason = problem["msg"].removeprefix("Value error, ")
        raise AnalyticsError(f"Wrong value for '{key}' in {where}: {reason[0].lower()}{reason[1:]}.")

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """These settings, with every change that is not None."""
        given = {
            key: str(each) if isinstance(each, Path) else each for key, each in changes.items() if each is not None
        }
        return self.parse(self.model_dump(exclude_none=True) | given, "the call") if given else self


class Source(Settings):
    url: str | None = Field(None, description="The application's database: a URL or a SQLite path.")
    row_security: bool = Field(False, description="Accept a read that a row-level security policy filters.")
    time_zone: Zone = Field("UTC", description="The zone of stored times that have none.")


class Output(Settings):
    url: str | None = Field(None, description="Where results go, if not to the application's database.")
    schema_name: str | None = Field(None, alias="schema", description="The schema for the result tables.")
    prefix: str = Field("analytics_", pattern=r"^[a-z_][a-z0-9_]{0,29}$", description="Starts every table name.")
    lock_timeout: float = Field(15, gt=0, le=3600, description="Seconds to wait for a database lock.")


class Query(Settings):
    sql: str = Field(min_length=1, description="One SELECT.")


class Run(Settings):
    #: Before `as_of`, which is read in it.
    time_zone: Zone = Field("UTC", description="Where days and months are cut.")
    as_of: Moment | None = Field(
        None, title="DATE", description="Keep only events before this moment (in [run] time_zone, by default UTC)."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of everything random.")
    jobs: int | None = Field(None, ge=1, description="Cores to use; all by default.")
    cluster: str | None = Field(
        None, title="ADDRESS", description="A Dask scheduler's address; 'local' starts one, 'serial' needs none."
    )
    skip: Annotated[list[str], BeforeValidator(_split_names)] = Field([], description="Analyses that `run` leaves out.")
    range_users: int = Field(100_000, ge=1, description="Users in each range that a worker reads.")
    max_users: int = Field(5_000_000, ge=1, description="More users than this are not read at once.")
    max_events: int = Field(30_000_000, ge=1, description="Nor are more events than this.")
    fit_users: int = Field(500_000, ge=10, description="Models are fitted on at most this many users.")
    fit_events: int = Field(10_000_000, ge=100, description="And on about this many events at most.")


class Report(Settings):
    title: str | None = Field(None, description="The report's heading; the database's name if not given.")
    currency: str | None = Field(None, max_length=12, description="Shown beside money, such as EUR or €.")
    synthetic: bool = Field(False, description="Say on the report that the data is made up.")


SECTIONS: dict[str, type[Settings]] = {
    "database": Source,
    "output": Output,
    "users": Query,
    "events": Query,
    "items": Query,
    "run": Run,
    "report": Report,
}
