"""The demo's folder. Nothing in it is overwritten unless the demo made it."""

from importlib.resources import files
from pathlib import Path

from analytics.db import urls
from analytics.db.connect import open_database
from analytics.errors import AnalyticsError
from analytics.files import replacing

from . import shop
from .world import write_geo_database

CONFIG = (files(__package__) / "analytics.toml").read_text(encoding="utf-8")
#: What shows that the demo made each of its other files.
SIGNS = {
    "analytics.toml": CONFIG.splitlines()[0].encode(),
    "sample-geo.mmdb": b"Synthetic-City",
    "report.html": b'<meta name="userlore-data" content="synthetic">',
}


def prepare(folder: Path, users: int, seed: int) -> Path:
    """Make the database, the geo file and the config, and give the config's path."""
    folder = folder.expanduser()
    database, config = folder / "sample.db", folder / "analytics.toml"
    for name, sign in SIGNS.items():
        if (folder / name).exists() and sign not in (folder / name).read_bytes():
            raise _not_ours(folder / name)
    if not database.exists() or _stamp(database) != shop.stamp(users, seed):
        with replacing(database) as draft:
            shop.build(str(draft.resolve()), users, seed)
    with replacing(folder / "sample-geo.mmdb") as draft:
        write_geo_database(draft)
    if not config.exists():  # One that exists may hold the user's experiments.
        with replacing(config) as draft:
            draft.write_text(CONFIG, encoding="utf-8")
    return config


def _stamp(database: Path) -> str:
    try:
        with open_database(urls.parse(str(database.resolve()))) as db, db.explained("Reading"):
            [(stamp,)] = db.execute("select value from ar_internal_metadata where name = 'synthetic'")
    except (AnalyticsError, ValueError):
        raise _not_ours(database) from None
    return str(stamp)


def _not_ours(path: Path) -> AnalyticsError:
    return AnalyticsError(f"{path} exists, and the demo did not make it. Give another folder: userlore demo DIR")
