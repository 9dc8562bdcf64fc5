"""The one list of analyses."""

from analytics.analyses.behavioral import NEXT_ORDER
from analytics.analyses.declaration import AnyAnalysis
from analytics.analyses.forecast import FORECAST
from analytics.analyses.gender import GENDER
from analytics.analyses.locate import LOCATE
from analytics.analyses.overview import OVERVIEW
from analytics.analyses.recommend import RECOMMEND
from analytics.analyses.segment import SEGMENT
from analytics.analyses.similar import SIMILAR

IN_ORDER_OF_A_RUN: list[AnyAnalysis] = [
    OVERVIEW,
    LOCATE,
    GENDER,
    SEGMENT,
    SIMILAR,
    RECOMMEND,
    NEXT_ORDER,
    FORECAST,
]

ANALYSES = {analysis.name: analysis for analysis in IN_ORDER_OF_A_RUN}
PREDICTORS = {name: analysis for name, analysis in ANALYSES.items() if analysis.predicts}
RESULT_TABLES = {table.name: table for analysis in IN_ORDER_OF_A_RUN for table in analysis.tables}
SETTINGS = {name: analysis.settings for name, analysis in ANALYSES.items()}
