"""Judging a forecast on the last horizon."""

from dataclasses import dataclass

import numpy as np

from analytics.analyses.forecast.customers import Customers, Days
from analytics.analyses.forecast.outlook import Outlook
from analytics.errors import NotPossible
from analytics.modelling.comparison import Comparison
from analytics.modelling.verdicts import FEWEST_JUDGED, auc, compare_chances, comparison
from analytics.wording import counted

BASELINE, BLEND = "BG/NBD", "blend"


@dataclass(frozen=True)
class Trial:
    """The customers as they stood one horizon ago, and what they then did."""

    customers: Customers
    happened: Outlook
    horizon: int

    @classmethod
    def of(cls, days: Days, horizon: int) -> "Trial":
        customers = Customers(days.rewound(horizon))
        if len(customers) < FEWEST_JUDGED:
            raise NotPossible(
                f"Too little history to test a forecast: {counted(len(customers), 'customer')} had ordered "
                f"{counted(horizon, 'day')} ago, and {FEWEST_JUDGED} are needed. Try a shorter horizon."
            )
        return cls(customers, days.outcome(customers.users, horizon, horizon), horizon)

    def judge(self, classic: Outlook, blended: Outlook | None) -> list[Comparison]:
        """Churn, orders and spend, beside BG/NBD and beside rules that need no model."""
        customers, horizon, model = self.customers, self.horizon, BLEND if blended else BASELINE
        outlooks = {BASELINE: classic, model: blended or classic}
        ahead = counted(horizon, "day")
        split = f"Fitted on what was known {ahead} before the end, judged on those days"
        chances = {name: each["churn"] for name, each in outlooks.items()}
        left = self.happened["churn"]
        churn = compare_chances(f"no order within {ahead}", split, left, customers.users, chances, model, BASELINE)
        by_silence = auc(left, customers.silence)
        churn["models"]["days since last order"] = {"AUC": by_silence and round(by_silence, 5), "Brier": None}
        churn["target"] = "churn"
        comparisons = [churn]
        for target in ("orders", "spend"):
            if target not in outlooks[model]:
                continue
            real, past = self.happened[target], getattr(customers.days, target)
            expected = {name: each[target] for name, each in outlooks.items()} | {
                "past rate": customers.at_past_pace(getattr(customers, target), horizon),
                f"last {ahead}": np.maximum(customers.total(past * (customers.days.age < horizon)), 0),
            }
            errors = {name: np.abs(given - real) for name, given in expected.items()}
            figures = {
                name: {
                    "MAE": errors[name].mean(),
                    "predicted / real total": given.sum() / real.sum() if real.any() else None,
                }
                for name, given in expected.items()
            }
            judged = comparison(f"{target} within {ahead}", split, figures, "MAE", errors, model, BASELINE)
            judged["target"] = target
            judged["predicted_total"] = round(float(expected[model].sum()), 2)
            judged["real_total"] = round(float(real.sum()), 2)
            comparisons.append(judged)
        return comparisons
