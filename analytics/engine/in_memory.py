"""All users at once, in this process."""

from collections.abc import Callable
from functools import cache, partial

import polars as pl

from analytics.analyses.declaration import AnyAnalysis, ItsFigures
from analytics.analyses.model import Scored, Scorer
from analytics.config.settings import Run
from analytics.dataset import Dataset
from analytics.engine.population import Earlier, ForUsers, Population, sample_share
from analytics.engine.reading import Reading
from analytics.errors import AnalyticsError
from analytics.results.outline import Outline
from analytics.results.result import Staged

MOST_RESULT_ROWS = 100_000_000


class InMemory(Population):
    def __init__(self, reading: Reading, run: Run, published: Callable[[str, tuple[str, ...]], pl.DataFrame | None]):
        """`published` gives some columns of a whole table."""
        data, whole_table = reading.data, cache(published)
        self.reading = reading
        self.earlier = Earlier(lambda table, columns, ids: whole_table(table, columns))
        self.fitted_on = data.share(sample_share(data.users.height, data.events.height, run))

    def outline(self, *, with_events: bool) -> Outline:
        return Outline.of(self.reading.data, with_events=with_events)

    def admit(self, rows_a_user: int) -> None:
        rows = self.reading.data.users.height * rows_a_user
        if rows > MOST_RESULT_ROWS:
            raise AnalyticsError(
                f"That would be {rows:,} rows, past the limit of {MOST_RESULT_ROWS:,} in memory. "
                "Lower --count, or work through the users in ranges with --cluster serial."
            )

    def survey(self, analysis: AnyAnalysis, question: ForUsers) -> pl.DataFrame:
        return question(self.earlier.given_to(analysis, self.reading.data))

    def score(self, analysis: AnyAnalysis, scorer: Scorer[ItsFigures]) -> tuple[Scored, Staged]:
        scored = scorer.score(self.earlier.given_to(analysis, self.reading.data))
        self.earlier = self.earlier.after({table: partial(_kept, rows) for table, rows in scored.tables.items()})
        return scored, Staged()


def _kept(rows: pl.DataFrame, data: Dataset) -> pl.DataFrame:
    return rows
