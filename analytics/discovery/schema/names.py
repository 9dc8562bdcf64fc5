"""Names in any casing or number, reduced to one spelling."""

import re
import unicodedata
from functools import cache

IRREGULAR = {"people": "person", "movies": "movie", "series": "series", "statuses": "status", "skus": "sku"}
ABBREVIATIONS = {"ord": "order", "hdr": "header", "dtl": "detail", "mstr": "master", "cust": "customer", "cd": "code"}
ABBREVIATIONS |= {"prc": "price", "amt": "amount", "stat": "status", "prod": "product", "trans": "transaction"}
#: Words of a table's name that say how it is stored, not what it holds.
PACKAGING = {"tbl", "tb", "t", "dim", "fact", "fct", "table", "dataset", "data", "entity", "master", "header"}
PACKAGING |= {"csv", "raw", "stg", "info", "flat"}
REFERENCE = re.compile(r"(?:fk)?(.+?)(?:uuid|guid|id|key|sk|fk|number|num|nbr|no|nr|code|ref)|(?:id|fk)(.+)")


def singular(word: str) -> str:
    if word in IRREGULAR or re.search(r"(ss|us|is)$", word) or len(word) < 3:
        return IRREGULAR.get(word, word)
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|s$", "", re.sub(r"ies$", "y", word))


@cache
def words(name: str) -> tuple[str, ...]:
    plain = "".join(mark for mark in unicodedata.normalize("NFKD", name) if not unicodedata.combining(mark))
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
    return tuple(ABBREVIATIONS.get(word) or singular(word) for word in re.findall(r"[^\W_]+", spaced.lower()))


def squashed(name: str) -> str:
    """OrderItems, order_items and orderitems all give 'orderitem'."""
    return "".join(words(name))


def table_stem(name: str) -> str:
    kept = [word for word in words(name) if word not in PACKAGING]
    return re.sub(r"^(tbl|dim|fact(?!u|or))(?=.{4})|(?<=.{4})header$", "", "".join(kept or words(name)))


def referent(key: str) -> str | None:
    """What a column such as customer_id, id_customer or CustomerNo would point to."""
    match = REFERENCE.fullmatch(key)
    return singular(match[1] or match[2]) if match else None


def matches(pattern: str, key: str) -> bool:
    return _compiled(pattern).fullmatch(key) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)
