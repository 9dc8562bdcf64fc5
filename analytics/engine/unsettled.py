"""What discovery left for later: the analyses that wait for an answer, and the states that came after it."""

from collections.abc import Iterable

from analytics.analyses.declaration import AnyAnalysis, Reads
from analytics.config.status import Status
from analytics.db.database import Database
from analytics.wording import counted, listed

MOST_NAMED = 5


def waiting_for(status: Status, analyses: Iterable[AnyAnalysis]) -> dict[str, str]:
    """By name, those that depend on an open choice, with what has to be answered."""
    return {each.name: why for each in analyses if (why := in_the_way(status, each.reads))}


def in_the_way(status: Status, reads: Reads) -> str | None:
    questions = status.holding_up(events=reads.events, money=reads.money)
    return (
        "\n".join(["The database can be read in more than one way.", *(f"- {each}" for each in questions)])
        if questions
        else None
    )


def new_values(db: Database, status: Status) -> list[str]:
    """A warning for each column of states or currencies that holds a value which the queries were not written for."""
    warnings = []
    for subject, query in status.watch.items():
        with db.explained(f"The query that watches {subject} failed", "Correct or remove it in [discovery.watch]."):
            found = sorted(db.execute(query), key=lambda each: -each[1])
        if found:
            named = listed(
                [
                    f"{'none' if value is None else repr(value)} ({counted(rows, 'row')})"
                    for value, rows in found[:MOST_NAMED]
                ]
            )
            warnings.append(
                f"{subject} has values that init did not see: {named}. The [events] query may not count them as it "
                "should. Decide with: userlore init --force, and the answers in [discovery.answers]"
            )
    return warnings
