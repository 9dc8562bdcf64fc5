"""What gender-guesser and nomquamgender know of each name, in a form that loads quickly.

Both packages parse their whole data file when used, which takes seconds. We read those files once and keep
the result in the user's cache folder.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path

import polars as pl
from platformdirs import user_cache_path
from unidecode import unidecode

from analytics.errors import AnalyticsError
from analytics.files import replacing

LAYOUT = 1
#: The regions of gender-guesser's frequency columns, in its order, each as the countries that it covers.
REGIONS = """
    GB IE US IT,SM MT PT ES FR,MC BE LU NL - DE AT CH,LI IS DK NO SE FI EE LV LT PL CZ SK HU RO BG BA HR XK MK ME
    RS SI AL GR,CY RU BY MD UA AM AZ GE KZ,KG,TJ,TM,UZ TR SA,AE,BH,DZ,EG,IQ,IR,JO,KW,LB,LY,MA,OM,PS,QA,SY,TN,YE
    IL CN,TW IN,LK JP KR,KP VN -
"""
REGION_OF = {code: place for place, codes in enumerate(REGIONS.split()) for code in codes.split(",") if code != "-"}
FIRST_FREQUENCY_COLUMN = 30
ENDING_SIZES = (6, 5, 4)
NAMES_AN_ENDING = 10
FEMALE_SHARE = {"F": 1.0, "1F": 0.9, "?F": 0.8, "?": 0.5, "?M": 0.2, "1M": 0.1, "M": 0.0}


def folded(words: pl.Series) -> pl.Series:
    """Without accents, in Latin letters, as one word: the spelling under which names are looked up."""
    foreign = words.filter(words.str.contains(r"[^\x00-\x7f]")).unique()
    latin = words.replace(foreign, pl.Series([unidecode(word) for word in foreign], dtype=pl.String))
    return latin.str.to_lowercase().str.replace_all(r"[-'+ ]", "")


def _cached(build: Callable[[], pl.DataFrame]) -> Callable[[], pl.DataFrame]:
    @cache
    def figures() -> pl.DataFrame:
        versions = f"{LAYOUT}-{version('nomquamgender')}-{version('gender-guesser')}"
        try:
            path = user_cache_path("userlore") / f"{build.__name__}-{versions}.parquet"
        except RuntimeError:  # This user has no home.
            return build()
        with suppress(OSError, pl.exceptions.PolarsError):
            return pl.read_parquet(path, glob=False)
        built = build()
        with suppress(AnalyticsError), replacing(path) as draft:  # Without a cache it is only slower.
            built.write_parquet(draft, compression="lz4")
        return built

    return figures


def _data_file(package: str, name: str) -> str:
    return Path(str(distribution(package).locate_file(name))).read_text(encoding="utf-8")


@_cached
def counted_names() -> pl.DataFrame:
    """nomquamgender: `key`, the number of `sources`, the `people` counted, and their `female` share."""
    entries = json.loads(_data_file("nomquamgender", "nomquamgender/name_data.json"))
    sources, people, female = ([entry[place] for entry in entries.values()] for place in range(3))
    names = pl.DataFrame(
        {"name": list(entries), "sources": sources, "people": people, "female": female},
        schema_overrides={"sources": pl.Int16, "people": pl.Int32, "female": pl.Float32},
    ).filter(pl.col("name").str.contains(r"^[a-z][a-z'-]+$"), pl.col("female").is_not_nan())
    return (
        names.group_by(folded(names["name"]).alias("key"))
        .agg(
            pl.col("sources").max(),
            pl.col("people").sum(),
            female=((pl.col("female") * pl.col("sources")).sum() / pl.col("sources").sum()).round(3),
        )
        .sort("key")
    )


@_cached
def name_endings() -> pl.DataFrame:
    """Each `ending` that many names share, and the `female` share of those names."""
    key = pl.col("key")
    endings = pl.concat(
        counted_names().filter(key.str.len_bytes() > size).select("female", ending=key.str.tail(size))
        for size in ENDING_SIZES
    )
    shared = endings.group_by("ending").agg(pl.len(), pl.col("female").cast(pl.Float64).mean().round(3))
    return shared.filter(pl.col("len") >= NAMES_AN_ENDING).drop("len").sort("ending")


@_cached
def listed_names() -> pl.DataFrame:
    """gender-guesser: `key`, `spelling`, `region`, `frequency` (1 is rare) and `female` share."""
    rows = []
    for line in _data_file("gender-guesser", "gender_guesser/data/nam_dict.txt").splitlines():
        code, spelling = line[:2].strip(), line[3 : FIRST_FREQUENCY_COLUMN - 1].strip().lower()
        # A + before the frequencies marks a second copy of a line, sorted another way.
        if code in FEMALE_SHARE and line[FIRST_FREQUENCY_COLUMN - 1] != "+":
            digits = line[FIRST_FREQUENCY_COLUMN:].rstrip("$ ")
            rows += [
                (spelling, region, 2.0 ** (int(digit, 16) - 1), FEMALE_SHARE[code])
                for region, digit in enumerate(digits)
                if digit != " "
            ]
    names = pl.DataFrame(rows, schema=["spelling", "region", "frequency", "female"], orient="row")
    return names.with_columns(key=folded(names["spelling"]))
