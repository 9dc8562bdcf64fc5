"""Each user's place, from their IP address."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np
import polars as pl

from analytics.analyses.locate import City, Country, GeoFile, Locate, LocateFigures, addresses, geo_file
from analytics.analyses.locate.places import look_up
from analytics.analyses.model import Scored, ScoringModel, Summary
from analytics.dataset import Dataset, Frames
from analytics.errors import NotPossible
from analytics.wording import counted, percent

STATUSES = ("found", "not_found", "private", "invalid", "missing")
#: An address with both this many users and this share of them is probably not a person's.
CROWD, CROWD_SHARE = 10, 0.05
TOP_CITIES = 200


@dataclass(frozen=True)
class LocateModel(ScoringModel[Locate, LocateFigures]):
    path: Path
    file: GeoFile

    @classmethod
    def check(cls, data: Dataset, settings: Locate) -> None:
        if "ip" not in data.users:
            raise NotPossible("The users have no IP addresses. Select one `as ip` in the [users] query.")
        if not settings.download:
            geo_file.identify(_local_file(settings))

    @classmethod
    def fit(cls, data: Dataset, settings: Locate) -> Self:
        path = geo_file.download(data.started_at.date()) if settings.download else _local_file(settings)
        return cls(path.resolve(), geo_file.identify(path))

    def score(self, data: Dataset) -> Scored:
        rows, hops, blank = addresses.hops(data.users["ip"])
        places, place_of_hop = look_up(self.path, hops)
        found = places["country_code"].is_not_null().to_numpy()[place_of_hop]
        # The file is asked first: a company's own may place private ranges.
        private = ~found & addresses.is_private(hops)

        # Of a forwarded list, the first public hop is the user. Assigning in reverse leaves the first standing.
        hop = np.full(data.users.height, -1)
        for eligible in (private, ~private):
            hop[rows[eligible][::-1]] = np.flatnonzero(eligible)[::-1]
        chosen = pl.Series(hop).replace(-1, None)
        of_hop = np.select(
            [found, private], [STATUSES.index("found"), STATUSES.index("private")], STATUSES.index("not_found")
        )
        status = pl.Series(of_hop).gather(chosen).fill_null(STATUSES.index("invalid") + blank.cast(pl.Int64))
        locations = places.select(pl.all().gather(pl.Series(place_of_hop).gather(chosen))).select(
            data.users["id"].alias("user_id"), pl.Series("status", STATUSES).gather(status), pl.all()
        )

        halves = pl.DataFrame(
            np.ascontiguousarray(hops[hop[hop >= 0]]).view(np.uint64), schema=["high", "low"], orient="row"
        )
        where = ["status", "country_code", "country", "city"]
        tallies = {
            "places": locations.group_by(where).agg(pl.len(), pl.col("latitude", "longitude").min()),
            "crowds": halves.group_by("high", "low").len().filter(pl.col("len") > 1).top_k(20, by="len"),
        }
        return Scored({"locations": locations}, tallies)

    def summarise(self, tallies: Frames) -> Summary[LocateFigures]:
        def totals(*by: str, extra: tuple[str, ...] = ()) -> pl.DataFrame:
            groups = tallies["places"].drop_nulls(by[0]).group_by(by)
            counts = groups.agg(pl.col("len").sum().alias("users"), pl.col(extra).min())
            return counts.sort(-pl.col("users").cast(pl.Int64), *by)

        counts = dict.fromkeys(STATUSES, 0) | dict(totals("status").iter_rows())
        users = sum(counts.values())
        cities = totals("city", "country_code", extra=("latitude", "longitude")).head(TOP_CITIES)
        summary = Summary[LocateFigures](
            {
                "users": users,
                "counts": counts,
                "countries": cast(list[Country], totals("country_code", "country").to_dicts()),
                "cities": cast(list[City], cities.to_dicts()),
                **self.file,
            },
            notes=list(filter(None, [self.file["attribution"]])),
        )
        crowd = (
            tallies["crowds"].group_by("high", "low").agg(pl.col("len").sum()).select(pl.col("len").max()).item() or 0
        )
        if crowd >= max(CROWD, CROWD_SHARE * (users - counts["missing"])):
            summary.warnings.append(
                f"One address holds {counted(crowd, 'user')} ({percent(crowd / users)}). It is probably a proxy or a "
                "load balancer, whose place is not theirs. Have the application store the client's address."
            )
        return summary


def _local_file(settings: Locate) -> Path:
    return Path(settings.geoip).expanduser() if settings.geoip else geo_file.find()
