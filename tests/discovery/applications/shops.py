"""What is asked of every shop."""

from tests.discovery.miniatures import build, check, dataset, proposed


def proved(database, tables, **expected):
    return check(database, tables, money="proved", **expected)


def refunds(database, proposal):
    """The negative events of users, as sorted (day, amount)."""
    events = dataset(database, proposal.found.queries).events
    rows = events.select("occurred_at", "amount").drop_nulls().iter_rows()
    return sorted((f"{when:%Y-%m-%d}", round(amount, 2)) for when, amount in rows if amount < 0)


def damaged(database, tables, *damage):
    """The grounds on which the money is open after these statements."""
    build(database, tables)
    for statement in damage:
        database.execute(statement)
    proposal = proposed(database)
    assert proposal.money == "open"
    assert proposal.receipts
    return " ".join(proposal.found.grounds)
