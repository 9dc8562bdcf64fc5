"""What `init` prints."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from analytics.cli import output

if TYPE_CHECKING:
    from analytics.discovery.findings import Receipt
    from analytics.discovery.proposal import Proposal


def print_proposal(proposal: "Proposal") -> None:
    evidence, found = proposal.evidence, proposal.found
    if found.applications:
        output.say(f"Recognised {', '.join(found.applications)}.")
    for relation in proposal.queries:
        output.heading(relation.capitalize())
        for guess in found.guesses:
            if guess.relation == relation:
                output.say(f"  {guess}")
    if evidence.states:
        output.heading("States")
        rows = (
            (each["column"], each["value"], f"{each['rows']:,}", "counted" if each["counted"] else "left out")
            for each in evidence.states
        )
        output.table(("Column", "Value", "Rows", ""), rows)
    output.heading("Analyses")
    output.table(("", ""), ((name, f"no: {why}" if why else "yes") for name, why in evidence.obstacles.items()))
    print_money(proposal)


def print_money(proposal: "Proposal") -> None:
    output.heading("Totals")
    output.totals(proposal.totals, proposal.found.currency)
    for sentence in proposal.account:
        output.say(sentence)
    if proposal.money == "none":
        return
    output.heading(f"The revenue is {'not proved' if proposal.money == 'open' else proposal.money}")
    for sentence in (
        *(f"{each}" for each in proposal.found.guesses if each.what.startswith("Money is")),
        *proposal.found.grounds,
    ):
        output.say(f"  {sentence}")
    for receipt in proposal.receipts if proposal.money == "open" else []:
        _print_receipt(receipt)


def _print_receipt(receipt: "Receipt") -> None:
    title = " of ".join(filter(None, [f"Order {receipt.order}" if receipt.order else "A sale", receipt.date]))
    output.heading(f"{title}: {'not counted' if receipt.ours is None else f'we make it {receipt.ours:,.2f}'}")
    output.say(f"  Shown because: {receipt.why}")
    if receipt.labels:
        output.say(f"  {_pairs(receipt.labels)}")
    columns = sorted(dict.fromkeys(name for line in receipt.lines for name in line), key=lambda name: name == "ours")
    output.table(
        ("", *columns), (("", *(_cell(line.get(name, "")) for name in columns)) for line in receipt.lines if columns)
    )
    if receipt.unused:
        output.say(f"  The order's own figures: {_pairs(receipt.unused)}")
    for table, rows in receipt.related.items():
        for row in rows:
            output.say(f"  {table}: {_pairs(row) or 'a row'}")


def _cell(value: str | float) -> str:
    return (
        value
        if isinstance(value, str)
        else f"{value:,.0f}"
        if value % 1 == 0
        else f"{value:,.2f}"
        if round(value, 2) == value
        else f"{value:,}"
    )


def _pairs(cells: Mapping[str, str | float]) -> str:
    return ", ".join(f"{name} {_cell(value)}" for name, value in cells.items())
