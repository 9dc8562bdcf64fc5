"""Text that is written in several ways but means one thing: true and false, and e-mail addresses."""

import polars as pl

#: What spreadsheets save in each language. Turkish has two, as its capital I is either of two letters.
TRUE: tuple[str, ...] = (
    "true",
    "wahr",
    "vrai",
    "verdadero",
    "verdadeiro",
    "vero",
    "waar",
    "prawda",
    "pravda",
    "sant",
    "sand",
    "sann",
)
TRUE += ("tosi", "igaz", "doğru", "adevărat", "истина", "істина")
FALSE: tuple[str, ...] = (
    "false",
    "falsch",
    "faux",
    "falso",
    "onwaar",
    "fałsz",
    "nepravda",
    "falskt",
    "falsk",
    "usann",
    "epätosi",
)
FALSE += ("hamis", "yanlış", "yanliş", "fals", "ложь", "хибність")
YES, NO = ("yes", "ja", "oui", "sí", "sì", "sim", "tak"), ("no", "nein", "nee", "nej", "nei", "non", "não", "nie")
TRUTH = dict.fromkeys((*TRUE, *YES), True) | dict.fromkeys((*FALSE, *NO), False)
#: Alone, these may as well be a colour, a product or a name.
AMBIGUOUS = ("sand", "sant", "sim", "tak", "vero", "faux")
#: White space, and the characters of no width that come along when an address is pasted.
PADDING = r"^[\s\u200b-\u200f\u2060\ufeff]+|[\s\u200b-\u200f\u2060\ufeff]+$"
ADDRESS = r"^[^\s@/]+@[^\s@/]+\.[^\s@/]+$"


def truth(spellings: pl.Series) -> pl.Series | None:
    """The values, if every spelling is a word for true or false."""
    words = spellings.str.to_lowercase()
    if not words.is_in(list(TRUTH)).all() or words.is_in(AMBIGUOUS).all():
        return None
    return words.replace_strict(TRUTH, return_dtype=pl.Boolean)


def folded(addresses: pl.Series) -> pl.Series:
    """SQLite's lower() knows only ASCII and its trim() only the space, so this cannot be left to the queries."""
    return addresses.str.replace_all(PADDING, "").str.to_lowercase()


def with_folded_addresses(rows: pl.DataFrame) -> pl.DataFrame:
    """In any column, since the one that links to the customers may have any name."""
    for column in rows.select(pl.col(pl.String)):
        if (has_at := column.str.contains("@", literal=True)).any():
            plain = folded(column)
            is_address = has_at if "mail" in column.name else plain.str.contains(ADDRESS)
            rows = rows.with_columns(plain.zip_with(is_address.fill_null(False), column))
    return rows
