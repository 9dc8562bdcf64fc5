"""What the report is told from."""

import re
from dataclasses import dataclass
from typing import Any, cast

from analytics.analyses.locate.addresses import is_address
from analytics.analyses.overview import OverviewFigures, guest_share
from analytics.analyses.registry import ANALYSES, PREDICTORS
from analytics.errors import AnalyticsError
from analytics.results.ages import older
from analytics.results.ledger import LastRun
from analytics.results.store import Store
from analytics.wording import compact

Figures = dict[str, Any]
SLIPPING = 8


@dataclass(frozen=True)
class Story:
    """The last ledger row of each analysis, and the few rows of result tables that the page lists."""

    runs: dict[str, LastRun]
    slipping: list[Figures]
    #: For display only.
    currency: str = ""

    @classmethod
    def read(cls, store: Store | None) -> "Story":
        if store is not None:
            with store.db.snapshot():
                runs = store.ledger.latest()
                if runs:
                    return cls(runs, _slipping(store) if "forecasts" in store.owned() else [])
        raise AnalyticsError("There is nothing to report yet. First run: userlore run")

    def figures(self, analysis: str) -> Figures:
        """Empty if the analysis has not run."""
        return self.runs[analysis].summary if analysis in self.runs else {}

    def money(self, amount: float) -> str:
        """Such as $8.41M, or 8.41M CHF."""
        if len(self.currency) == 1 and not self.currency.isalpha():
            return f"{'-' * (amount < 0)}{self.currency}{compact(abs(amount))}"
        return f"{compact(amount)} {self.currency}".rstrip()

    @property
    def users(self) -> int:
        return max(int(self.figures(name).get("users", 0)) for name in self.runs)

    @property
    def people(self) -> str:
        return "customers" if self.figures("overview").get("noun") == "order" else "active users"

    @property
    def guest_share(self) -> str | None:
        return guest_share(cast(OverviewFigures, self.figures("overview")))

    @property
    def users_revenue(self) -> str:
        """What to call the revenue that a share of the users is measured against."""
        return "non-guest revenue" if self.figures("overview").get("guest_revenue") else "revenue"

    @property
    def comparisons(self) -> list[Figures]:
        """For each predictor, the newer of its backtest and the check made when it was fitted."""
        backtests, found = self.figures("backtest").get("backtests", {}), []
        for name in PREDICTORS:
            refitted_since = self.figures(name).get("refitted") and name in backtests
            outdated = refitted_since and self.runs[name].finished_at > self.runs["backtest"].finished_at
            own = self.figures(name).get("validation", [])
            found += own if outdated and own else backtests.get(name, own)
        return found

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for run in self.runs.values() for warning in run.warnings))

    @property
    def older(self) -> dict[str, str]:
        """A sentence for each analysis that is older than the rest."""
        return {name: f"{_title(name)}: older than the rest ({date})." for name, date in older(self.runs).items()}

    @property
    def older_titles(self) -> list[str]:
        return [_title(name).lower() for name in older(self.runs)]


def _slipping(store: Store) -> list[Figures]:
    rows = store.db.execute(
        f"select user_id, spend_at_risk, churn_probability, reason from {store.name('forecasts')} "
        f"where spend_at_risk > 0 and churn_probability >= 0.5 order by spend_at_risk desc, user_id limit {SLIPPING}"
    )
    return [
        {"user": masked(user), "at_risk": at_risk, "churn": churn, "reason": reason}
        for user, at_risk, churn, reason in rows
    ]


def masked(user_id: object) -> str:
    """An id that is itself a way to reach someone (an e-mail address, a phone number, an IP address) is not shown."""
    text = bytes(user_id).hex() if isinstance(user_id, bytes | memoryview) else str(user_id)
    if "@" in text:
        return f"{text[0]}•••@•••"
    phone = r"(\+|0[1-9])[\d\s().-]{7,18}|\(?\d{2,4}\)?([\s.-]\d{2,4}){2,4}"
    return f"{text[:2]}•••" if re.fullmatch(phone, text) or (re.search(r"[.:]", text) and is_address(text)) else text


def _title(name: str) -> str:
    return ANALYSES[name].title if name in ANALYSES else name.capitalize()
