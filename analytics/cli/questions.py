"""Asking about an open choice on a terminal."""

import signal
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from analytics.cli import output
from analytics.config.status import MONEY

if TYPE_CHECKING:
    from analytics.discovery.findings import OpenChoice
    from analytics.discovery.proposal import Proposal

YES, NO = ("y", "yes"), ("n", "no")
FIGURES = (
    "an order and what it came to after refunds (1042=59.90), a month's revenue (2026-03=4120.50), or all the revenue"
)


def ask(choice: "OpenChoice", proposal: "Proposal") -> dict[str, Any]:
    """The answer, as arguments for `init`. There are none if the user leaves it for later."""
    if hasattr(signal, "siginterrupt"):  # polars has the system resume a read after Ctrl-C.
        signal.siginterrupt(signal.SIGINT, True)
    output.say()
    if choice.option == MONEY:
        output.say(f"Is the revenue {proposal.totals['revenue'] or 0:,.2f}, and is each receipt right?")
        output.say(f"Type yes, or {FIGURES}.")
    else:
        output.say(choice.question)
        output.say(f"Type yes for {choice.assumed}, or an answer such as: {choice.example}")
        if choice.option in ("states", "money-unit", "discount"):
            output.say("If you do not know, give an order and what it came to (1042=59.90), or =REVENUE.")
    while (
        typed := click.prompt("Your answer (none leaves it open)", default="", show_default=False).strip()
    ).lower() in NO:
        output.say(f"Then type {FIGURES if choice.option == MONEY else 'the right answer'}.")
    if typed.lower() in YES:
        return {"confirm": True} if choice.option == MONEY else {choice.option.replace("-", "_"): choice.answer_assumed}
    subject, is_figure, _ = typed.rpartition("=")
    if typed and (is_figure or choice.option == MONEY):
        is_month = len(subject) == len("2026-03") and subject[4] == "-" and subject.replace("-", "").isdigit()
        return {"order": [typed]} if subject and not is_month else {"revenue": typed}
    return {choice.option.replace("-", "_"): typed.strip("'\"")} if typed else {}


def merged(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """A later answer replaces an earlier one, except that orders add up."""
    answers = {**earlier, **later}
    if "order" in earlier and "order" in later:
        answers["order"] = [*(f"{key}={amount}" for key, amount in earlier["order"].items()), *later["order"]]
    return answers
