"""What the words in a column of states mean."""

from collections.abc import Mapping
from typing import Any

from analytics.discovery.schema import names
from analytics.discovery.schema.catalog import Column

NO_VALUE = "(none)"
PAID = "(fully)?paid|succeeded|success|successful|captured|settled|charged|verified"
SOLD = (
    rf"(order|payment)?({PAID}|completed?|done|finished|closed|fulfill?ed|delivered|shipped|dispatched|sent"
    r"|processing|(being)?processed|inproc?g?r?ess|confirmed|approved|accepted|placed|ordered|invoiced|received|packed"
    r"|picked|pickedup|preparing|ready.*|intransit|outfordelivery|shipping|resolved|resumed|active|booked|sale|sold"
    r"|checkedin|checkedout|unfulfilled|unshipped|notshipped|backordered|posted|overdue|pastdue"
    r"|pagado|pago|entregado|entregue|enviado|ok|issued|submitted|authori[sz]ed"
    r"|partial(ly)?(shipped|fulfilled|delivered|refunded|returned)|(awaiting|pending)(shipment|fulfill?ment|pickup))"
)
#: Sales that are not yet shipped, unless there is a state for having paid.
WAITING = "pending|new|open|created"
UNSOLD = (
    r".*(cancel|abandon|fail|declin|reject|fraud|expire|void|draft|delet|trash).*|(in|shopping)?(cart|basket)"
    r"|checkout|quote|test|error|unpaid|notpaid|incomplete|unavailable|denied|noshow|reversed|chargeback"
    r"|uncollect[ai]ble|writtenoff"
    r"|(awaiting|pending)payment|paymentpending|(fully)?(refunded|returned)"
)
REPAID = f"{PAID}|.*refunded|completed?|done|processed|approved|accepted|issued|applied|closed|returned|received"
NOT_REPAID = f"{WAITING}|requested|requiresaction|processing|initiated|.*(pending|awaiting|review).*"
#: A row that says this takes back all or some of a sale.
TAKEN_BACK = (
    r"(?!(no|not|non|un)(refund|return|cancel|dispute)|.*(able|ing|policy)$).*(refund|return|chargeback"
    r"|charged?back|dispute|revers|reimburs).*"
)
UNDONE = rf"{TAKEN_BACK}|(?!(no|not|non|un)cancel|.*(able|policy)$).*(cancel|void|fraud|storn|annul).*"
#: An order or a line that says this may be no sale at all.
NO_SALE = (
    rf"{UNDONE}|(is)?(test|sandbox|draft|quote|quotation|estimate|proforma|failed|declined|rejected|credit(note|memo)?)(mode|order)?"
    r"|.*gift(card|certificate|voucher).*"
)
#: A payment or a refund that says this moved no money.
CAME_TO_NOTHING = (
    rf"{NOT_REPAID}|.*(cancel|fail|declin|reject|expire|void|error|invalid|denied|abandon).*|checkout|cart|draft|unpaid"
)
#: An order that has got this far is a sale, even if its payment is collected at the door.
HANDED_OVER = "completed?|done|finished|closed|fulfill?ed|delivered|shipped|checkedout"
SET = "1|t|true|y|yes"
#: Counted from the start, so that the first order to reach one of them is not lost.
USUAL_SALES = ("paid", "processing", "shipped", "fulfilled", "delivered", "complete", "completed", "partially_refunded")


def spelled(value: Any) -> str:
    return NO_VALUE if value is None or value == "" else str(value)


def says(pattern: str, state: Any) -> bool:
    return names.matches(pattern, names.squashed(spelled(state)))


def verdicts(states: list[Any], of_payments: bool) -> dict[Any, bool | None]:
    keys = {state: names.squashed(spelled(state)) for state in states}
    prepaid = of_payments or any(names.matches(PAID, key) for key in keys.values())

    def verdict(key: str) -> bool | None:
        if names.matches(WAITING, key):
            return not prepaid
        if key == "sent" and "sale" in keys.values():  # What was sent is a quotation.
            return False
        return True if names.matches(SOLD, key) else False if names.matches(UNSOLD, key) else None

    return {state: verdict(key) for state, key in keys.items()}


def is_postal(column: Column, seen: list[Any]) -> bool:
    """Whether a state is that of an address."""
    beside_places = column.table.named(".*(city|zip|zipcode|postcode|postalcode|country|region)")
    geographic = bool(beside_places) or all(names.matches("[A-Z]{2}", str(each)) for each in seen if each)
    meaningless = all(verdict is None for verdict in verdicts(seen, False).values())
    return column.called("(ship|bill|customer|delivery)?(ing|ping)?state(id)?") and geographic and meaningless


def later_sales(states: list[Any], known: Mapping[str, bool] | None) -> list[str]:
    """States of a sale that these are without, in the case that they are written in."""
    words = [state for state in states if isinstance(state, str) and state]
    cases = (case for case in (str.lower, str.upper, str.capitalize) if all(case(word) == word for word in words))
    usual = list(map(next(cases, str.capitalize), USUAL_SALES)) if any(map(str.isalpha, words)) else []
    sales = [state for state, sold in (known or {}).items() if sold]
    return [
        state for state in dict.fromkeys([*sales, *usual]) if state not in states and (known or {}).get(state, True)
    ]
