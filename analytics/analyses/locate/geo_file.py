"""Finding, downloading and identifying the geo database."""

import gzip
import os
import shutil
import zlib
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import geoip2.database
from maxminddb import InvalidDatabaseError
from platformdirs import user_data_path

from analytics.analyses.locate import GeoFile
from analytics.errors import AnalyticsError, NotPossible
from analytics.files import refuse_url, replacing

DOWNLOAD_URL = "https://download.db-ip.com/free/dbip-city-lite-{month:%Y-%m}.mmdb.gz"
GEOIPUPDATE_FOLDERS = (
    "/usr/share/GeoIP",
    "/var/lib/GeoIP",
    "/usr/local/share/GeoIP",
    "/usr/local/var/GeoIP",
    "/opt/homebrew/var/GeoIP",
    os.path.expandvars(r"%ProgramData%\MaxMind\GeoIPUpdate\GeoIP"),
)
ATTRIBUTIONS = {
    "GeoLite2": "Includes GeoLite2 data created by MaxMind, available from https://www.maxmind.com.",
    "GeoIP2": "Includes GeoIP2 data created by MaxMind, available from https://www.maxmind.com.",
    "DBIP": "IP geolocation by DB-IP (https://db-ip.com), under CC BY 4.0.",
    "Synthetic": "These places are synthetic, made up for the demo.",
}


def find() -> Path:
    """A City file before a Country one, and then the newest."""
    folders = list(map(Path, GEOIPUPDATE_FOLDERS))
    with suppress(AnalyticsError):
        folders.insert(0, _download_folder())
    files: list[Path] = []
    for folder in folders:
        with suppress(OSError):  # Such as a home that is another user's.
            files += [file for file in folder.glob("*.mmdb") if file.is_file()]
    for kind in ("city", "country"):
        if found := [file for file in files if kind in file.name.lower()]:
            return max(found, key=lambda file: file.stat().st_mtime)
    raise NotPossible("There is no geo database. Give one with --geoip FILE, or fetch one: userlore locate --download")


def _download_folder() -> Path:
    try:
        return user_data_path("userlore")
    except RuntimeError:
        raise AnalyticsError("This user has no home to keep a geo database in. Set XDG_DATA_HOME.") from None


def identify(path: Path) -> GeoFile:
    """What kind of file this is. One that holds no places is refused."""
    refuse_url(path)
    try:
        with geoip2.database.Reader(path) as reader:
            metadata = reader.metadata()
    except OSError as error:
        raise AnalyticsError(f"Cannot read the geo database {path}: {error.strerror}. Check --geoip.") from None
    except (InvalidDatabaseError, ValueError):
        raise AnalyticsError(f"{path} is not an .mmdb database. If it is an archive, unpack it first.") from None
    kind = metadata.database_type
    if not any(word in kind for word in ("City", "Country", "Enterprise", "Location")):
        raise AnalyticsError(f"{path} is a {kind} database, which holds no places. Give a City or Country file.")
    return {
        "database_type": kind,
        "built": datetime.fromtimestamp(metadata.build_epoch, UTC).date().isoformat(),
        "attribution": next((text for maker, text in ATTRIBUTIONS.items() if kind.startswith(maker)), None),
    }


def download(today: date) -> Path:
    """DB-IP's file for this month, or for the last if that is not out yet. One that we have is not fetched again."""
    folder = _download_folder()
    for month in (today, today.replace(day=1) - timedelta(days=1)):
        path = folder / f"dbip-city-lite-{month:%Y-%m}.mmdb"
        if os.path.exists(path) or _fetch(DOWNLOAD_URL.format(month=month), path):
            for older in folder.glob("dbip-city-lite-????-??.mmdb"):
                if older.name < path.name:
                    older.unlink()
            return path
    raise AnalyticsError("DB-IP has no file for this month or the last. Download one yourself, and use --geoip FILE.")


def _fetch(url: str, path: Path) -> bool:
    with_advice = f"Cannot download {url}: {{}}. Try again, or download it yourself and use --geoip FILE."
    try:
        response = urlopen(Request(url, headers={"User-Agent": "userlore"}), timeout=60)
    except OSError as error:
        if isinstance(error, HTTPError) and error.code == 404:
            return False
        raise AnalyticsError(with_advice.format(error)) from None
    with response, replacing(path) as draft:
        try:
            with draft.open("wb") as file:
                shutil.copyfileobj(gzip.GzipFile(fileobj=response), file)
            identify(draft)
        except (OSError, EOFError, zlib.error, HTTPException, AnalyticsError) as error:
            reason = "it is no geo database" if isinstance(error, AnalyticsError) else error
            raise AnalyticsError(with_advice.format(reason)) from None
    return True
