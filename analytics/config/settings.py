"""Every setting, declared once. The config file, the command line and the Python API all use these."""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from analytics.errors import AnalyticsError, suggest


def _split_names(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple):
        return value
    return list(dict.fromkeys(filter(None, (str(name).strip() for name in names))))


def _utc_moment(value: Any) -> datetime:
    try:
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else str(value).strip())
    except ValueError:
        raise ValueError("write a date such as 2026-03-31, or 2026-03-31T18:00+01:00") from None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


Names = Annotated[list[str], BeforeValidator(_split_names), Field(min_length=1)]
Moment = Annotated[datetime, BeforeValidator(_utc_moment)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: dict[str, Any], where: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise AnalyticsError(f"Unknown setting '{key}' in {where}. {suggest(key, cls.model_fields)}")
        reason = problem["msg"].removeprefix("Value error, ")
        raise AnalyticsError(f"Wrong value for '{key}' in {where}: {reason[0].lower()}{reason[1:]}.")

    def updated(self, changes: dict[str, Any]) -> Self:
        """These settings, with every change that is not None."""
        given = {key: value for key, value in changes.items() if value is not None}
        return self.parse(self.model_dump(exclude_none=True) | given, "the call") if given else self


class Source(Settings):
    url: str | None = Field(None, description="The application's database: a URL or a SQLite path.")


class Output(Settings):
    url: str | None = Field(None, description="Where results go, if not to the application's database.")
    schema_name: str | None = Field(None, alias="schema", description="The schema for the result tables.")
    prefix: str = Field("analytics_", pattern=r"^[a-z_][a-z0-9_]{0,29}$", description="Starts every table name.")
    lock_timeout: float = Field(15, gt=0, le=3600, description="Seconds to wait for a database lock.")


class Query(Settings):
    sql: str = Field(min_length=1, description="One SELECT.")


class Run(Settings):
    as_of: Moment | None = Field(None, description="Keep only events before this moment (UTC).")
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of everything random.")
    jobs: int | None = Field(None, ge=1, description="Cores to use; all by default.")
    cluster: str | None = Field(
        None, description="A Dask scheduler's address; 'local' starts one, 'serial' needs none."
    )
    range_users: int = Field(100_000, ge=1, description="Users in each range that a worker reads.")
    max_users: int = Field(5_000_000, ge=1, description="More users than this are not read at once.")
    max_events: int = Field(30_000_000, ge=1, description="Nor are more events than this.")
    fit_users: int = Field(500_000, ge=10, description="Models are fitted on at most this many users.")
    fit_events: int = Field(10_000_000, ge=100, description="And on about this many events at most.")


class Overview(Settings):
    pass


class Gender(Settings):
    min_confidence: float = Field(0.7, ge=0.5, le=1, description="Answer 'unknown' below this probability.")


class Locate(Settings):
    geoip: str | None = Field(None, description="A MaxMind or DB-IP City or Country .mmdb file.")
    download: bool = Field(False, description="Fetch DB-IP's free City Lite file (CC BY 4.0).")


class Segment(Settings):
    method: Literal["kmeans", "diana", "ward", "complete"] = Field("kmeans", description="How to group.")
    count: int | None = Field(None, ge=1, le=100, description="Number of segments; chosen if not given.")
    features: Names | None = Field(None, description="Features to group by, separated by commas.")
    scale: Literal["auto", "none"] = Field("auto", description="'auto' tames skew and standardises.")


class Similar(Settings):
    count: int = Field(10, ge=1, le=1000, description="Neighbours for each user.")
    rank: int | None = Field(None, ge=1, description="Dimensions of the SVD; up to 64 if not given.")
    features: Names | None = Field(None, description="Compare by these features instead of by items.")
    weighting: Literal["auto", "none"] = Field("auto", description="'none' is the classic raw-value SVD.")


class Recommend(Settings):
    count: int = Field(10, ge=1, le=200, description="Items for each user, and similar items for each item.")
    model: Literal["auto", "ranker", "item2vec", "rules", "ease", "history", "popular", "bestsellers"] = Field(
        "auto", description="'auto' takes the ranker if it beats the baseline on held-back data."
    )
    repeats: bool | None = Field(None, description="Offer items bought before; decided from the data if not given.")
    size: int | None = Field(None, ge=2, le=512, description="Item2Vec: length of a vector.")
    window: int | None = Field(None, ge=1, le=50, description="Item2Vec: neighbours on each side; tuned.")
    epochs: int | None = Field(None, ge=1, le=1000, description="Item2Vec: passes over the data; tuned.")
    subsampling: float | None = Field(None, ge=0, description="Item2Vec: thinning of common items; tuned.")
    exponent: float | None = Field(None, ge=-2, le=2, description="Item2Vec: of negative sampling; tuned.")
    negatives: int | None = Field(None, ge=1, le=50, description="Item2Vec: negative samples for a window.")
    learning_rate: float | None = Field(None, gt=0, le=0.5, description="Item2Vec: at the start; tuned.")
    directed: bool | None = Field(None, description="Item2Vec: predict only what comes after; tuned.")
    min_count: int | None = Field(None, ge=1, description="Item2Vec: rarer items get no vector.")


class NextOrder(Settings):
    model: Literal["auto", "frequency", "boosting", "lstm", "tutorial"] = Field(
        "auto", description="'auto' takes what wins on held-back data."
    )
    target: str | None = Field(None, description="The tutorial model's main category; breakfast if there is one.")
    auxiliary: str | None = Field(None, description="Its second category, or 'none'; dairy if there is one.")


class Forecast(Settings):
    horizon: int | None = Field(
        None, ge=1, le=3650, description="Days ahead; from the gaps between orders if not given."
    )


class Report(Settings):
    title: str | None = Field(None, description="The report's heading; the database's name if not given.")
    synthetic: bool = Field(False, description="Say on the report that the data is made up.")


SECTIONS: dict[str, type[Settings]] = {
    "database": Source,
    "output": Output,
    "users": Query,
    "events": Query,
    "items": Query,
    "run": Run,
    "overview": Overview,
    "gender": Gender,
    "locate": Locate,
    "segment": Segment,
    "similar": Similar,
    "recommend": Recommend,
    "next-order": NextOrder,
    "forecast": Forecast,
    "report": Report,
}
