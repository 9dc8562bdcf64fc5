"""What `init` could and could not settle, and which analyses have to wait for that."""

import re
from typing import Any, Literal, Self

from pydantic import Field

from analytics.config.settings import Settings

MoneyStatus = Literal["proved", "confirmed", "open", "none"]
#: The open choice for a reading of the money that could not be proved. Each other is named for its option.
MONEY = "money"
#: These leave the amounts in doubt, and not which events there are.
ABOUT_AMOUNTS = (MONEY, "money-unit", "discount")
#: How the first release marked an open choice: as a comment, with its further lines indented.
OLD_MARK = re.compile(r"(?m)^# OPEN CHOICE: (.*\n(?:#   .*\n)*)(# Until then the queries use .*\n(?:#   .*\n)*)?")
MARKS = re.compile(rf"{OLD_MARK.pattern}|^# OPEN CHOICES .*\n(?:#   .*\n)*")


class Status(Settings):
    """The section [discovery]."""

    money: MoneyStatus | None = Field(default=None, description="Whether the revenue is proved, confirmed or open.")
    open: dict[str, str] = Field(default={}, description="The questions that wait for an answer, by option.")
    answers: dict[str, Any] = Field(default={}, description="Those that were given.")
    queries: str | None = Field(default=None, description="While one is open, a digest of the queries that init wrote.")
    watch: dict[str, str] = Field(
        default={}, description="By column, a query for states and currencies that init did not see."
    )

    def with_marks_in(self, text: str) -> Self:
        questions = (" ".join(mark[1].replace("\n#", " ").split()) for mark in OLD_MARK.finditer(text))
        marked = {found[1]: each for each in questions if (found := re.search(r"userlore init --([a-z-]+)", each))}
        return self.model_copy(update={"open": marked | self.open})

    def holding_up(self, *, events: bool, money: bool) -> list[str]:
        """The questions that stand in the way of an analysis that reads this much."""
        unsettled = dict(self.open)
        if self.money == "open" and not unsettled:
            unsettled[MONEY] = "The config says that the money is open. Settle it with: userlore init --confirm"
        return [
            question
            for option, question in unsettled.items()
            if option == "users" or money or (events and option not in ABOUT_AMOUNTS)
        ]
