"""Countries as applications write them, to ISO 3166 two-letter codes."""

from functools import cache

import polars as pl
from unidecode import unidecode

EVERYDAY_NAMES = {
    "GB": "uk, great britain, britain, england, scotland, wales, northern ireland",
    "US": "america",
    "IE": "eire",
    "DE": "deutschland",
    "ES": "espana",
    "IT": "italia",
    "BR": "brasil",
    "NL": "holland, the netherlands, nederland",
    "CH": "schweiz, suisse",
    "AT": "osterreich",
    "SE": "sverige",
    "PL": "polska",
    "RU": "russia",
    "TR": "turkey",
    "KR": "korea",
    "AE": "uae",
    "MK": "macedonia",
    "XK": "kosovo, xk",
}


def _key(name: str) -> str:
    return unidecode(name).lower().replace(".", "").strip()


@cache
def _codes() -> dict[str, str]:
    import pycountry

    codes = {name: code for code, names in EVERYDAY_NAMES.items() for name in names.split(", ")}
    for country in pycountry.countries:
        for field in ("alpha_2", "alpha_3", "name", "official_name", "common_name"):
            codes[_key(getattr(country, field, country.name))] = country.alpha_2
    return codes


def country_codes(countries: pl.Series) -> pl.Series:
    """Null for whatever is not a country."""
    codes = {name: _codes().get(_key(name)) for name in countries.drop_nulls().unique()}
    return countries.replace_strict(codes, default=None, return_dtype=pl.String) if codes else countries


def country_name(code: str) -> str:
    import pycountry

    country = pycountry.countries.get(alpha_2=code)
    return str(getattr(country, "common_name", country.name)) if country else code
