"""The application's ids: as text, as rows of a frame, and as people type them."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from uuid import UUID

import polars as pl

DTYPES: dict[str, Any] = {"integer": pl.Int64, "decimal": pl.Int128, "binary": pl.Binary}
BITS = {"integer": 63, "decimal": 127}
#: A spreadsheet may have put a decimal point after it.
WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,39})(\.0+)?")
UUID_TEXT = re.compile(r"[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
EMAIL_ADDRESS = r"^\s*[^@\s]+@[^@\s]+\s*$"
HEXADECIMAL = re.compile(r"(?:0x|\\x)?((?:[0-9a-f]{2})+)", re.IGNORECASE)


def id_text(ids: pl.Series) -> pl.Series:
    """Ids of any type as text, for stored models and for people."""
    return ids.bin.encode("hex") if ids.dtype == pl.Binary else ids.cast(pl.String)


def kind_of(ids: pl.Series) -> str:
    """`key` is text."""
    return next((kind for kind, dtype in DTYPES.items() if ids.dtype == dtype), "key")


def rows_of(ids: pl.Series, among: pl.Series) -> pl.Series:
    """Where each of `ids` stands in the distinct `among`; null where it does not."""
    if ids.dtype != among.dtype:
        ids, among = id_text(ids), id_text(among)
    if len(ids) == len(among) and ids.equals(among):
        return pl.int_range(len(ids), dtype=pl.Int32, eager=True).alias("row")
    rows = among.to_frame("id").with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))
    return ids.to_frame("id").join(rows, on="id", how="left", maintain_order="left")["row"]


def has_addresses(ids: pl.Series) -> bool:
    return ids.dtype == pl.String and ids.str.contains(EMAIL_ADDRESS).any()


def folded(ids: pl.Series) -> pl.Series:
    """E-mail addresses in lower case and without padding, and any other id as it is."""
    if not has_addresses(ids):
        return ids
    return ids.str.strip_chars().str.to_lowercase().zip_with(ids.str.contains(EMAIL_ADDRESS), ids)


def is_among(ids: pl.Series, others: pl.Series) -> pl.Series:
    """Whether each id is one of the others, or another spelling of the same e-mail address."""
    if has_addresses(others):
        ids, others = folded(ids), folded(others)
    return rows_of(ids, others.unique()).is_not_null()


def flattened(ids: Iterable[Any]) -> list[Any]:
    """Ids, whether they were given one by one or in a collection."""
    single = str | bytes | bytearray
    return [
        one for each in ids for one in (each if isinstance(each, Iterable) and not isinstance(each, single) else [each])
    ]


def typed_ids(given: Iterable[Any], kind: str, existing: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Ids as someone typed them, as the database holds them; null for what cannot be an id of this kind.

    Text is taken letter for letter, except that a UUID may be stored in either case, with or without its dashes,
    and an e-mail address in any case and padding. There, `existing` is asked for the ids that are among some.
    """
    dtype = DTYPES.get(kind, pl.String)
    spellings = [_spellings(each, kind) for each in given]
    doubtful = [each for options in spellings for each in options if len(options) > 1 or _is_address(each)]
    known = existing(pl.Series(doubtful, dtype=dtype)).sort() if doubtful else pl.Series(dtype=dtype)
    found = dict(zip(folded(known), known, strict=True)) | dict(zip(known, known, strict=True))
    chosen = [
        next((found[each] for each in options if each in found), options[0] if options else None)
        for options in spellings
    ]
    return pl.Series("user_id", chosen, dtype=dtype)


def _is_address(spelling: object) -> bool:
    return isinstance(spelling, str) and bool(re.match(EMAIL_ADDRESS, spelling))


def every_spelling(ids: pl.Series, kind: str) -> pl.Series:
    """All that these ids, which may once have been of another kind, can be as ids of this one."""
    spellings = [spelling for text in id_text(ids) for spelling in _spellings(text, kind)]
    return pl.Series(spellings, dtype=DTYPES.get(kind, pl.String)).unique()


def _spellings(given: Any, kind: str) -> list[Any]:
    typed = given.hex() if isinstance(given, bytes | bytearray) else str(given)
    text = typed.strip()
    if kind in BITS:
        whole = WHOLE_NUMBER.fullmatch(text)
        return [int(whole[1])] if whole and -(2 ** BITS[kind]) <= int(whole[1]) < 2 ** BITS[kind] else []
    uuid = UUID(text) if UUID_TEXT.fullmatch(text) else None
    if kind == "uuid":
        return [str(uuid)] if uuid else []
    if kind == "binary":
        digits = HEXADECIMAL.fullmatch(uuid.hex if uuid else text)
        return [bytes.fromhex(digits[1])] if digits else []
    others = [case(form) for form in (str(uuid), uuid.hex) for case in (str.lower, str.upper)] if uuid else []
    return list(dict.fromkeys([typed, *others, *[text.lower()] * _is_address(typed)]))
