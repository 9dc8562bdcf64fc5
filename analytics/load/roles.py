"""What the columns of an export of no known layout seem to hold. The patterns match whole names."""

import re

from analytics.load.typed import Typed

SALE_ID = (
    r"(order|invoice|transaction|receipt|payment|charge|sale|booking|bestell|rechnungs)_?(id|no|nr|num\w*)"
    r"|order|invoice"
)
BUYER = (
    r"(customer|client|user|buyer|member|kunden?)(_?(id|no|nr|num\w*|name))?"
    r"|((customer|client|user|buyer|billing)_?)?e_?mail(_address|_adresse)?"
)
SHOP = r"(shop|store|branch|location)(_name)?"
ITEM = r".*(product|produ[ki]t|item|sku|artikel|article|description|title|variant|service).*"
PRICE = (
    r"(?!.*(discount|refund|tax|shipping|fee|tip|compare|list|weight|quantity|qty))"
    r"(.*_)?(\w*price|amount|(sub|line|order)?total|revenue|sales|\w*preis|\w*betrag|summe|umsatz|prix|montant|precio)"
    r"(_.*)?"
)
CHANGED = r".*(updat|modif).*"


def named(table: Typed, pattern: str) -> list[str]:
    return [name for name in table.columns if re.fullmatch(pattern, name) and table.rows[name].count()]


def dated(table: Typed) -> list[str]:
    return [name for name in table.columns if table.rows[name].dtype.is_temporal()]


def sale_dates(table: Typed) -> list[str]:
    """The dates that stay as they are from one export to the next."""
    return [name for name in dated(table) if not re.fullmatch(f"{CHANGED}|.*export.*", name)]
