"""Gender: as declared, else from a title, else guessed from the given name."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from analytics.analyses.gender import Gender, GenderFigures
from analytics.analyses.gender.given_names import given_names
from analytics.analyses.gender.name_odds import female_chance
from analytics.analyses.model import Scored, ScoringModel, Summary
from analytics.blanks import BLANKS
from analytics.dataset import Dataset, Frames
from analytics.errors import NotPossible
from analytics.ids import rows_of
from analytics.modelling.countries import country_codes
from analytics.wording import counted, listed

CODES = {
    "female": "f, female, w, woman, women, girl, fem, femme, féminin, weiblich, mujer, femenino, feminino, donna, "
    "vrouw, mrs, ms, miss, ж, женский, 女, 女性",
    "male": "m, male, man, men, boy, masc, homme, masculin, männlich, hombre, masculino, uomo, mr, м, мужской, "
    "男, 男性",
    # A blank leaves the name to speak. Someone who chose not to say is not guessed at.
    None: ", ".join([*BLANKS, "u, unknown, unspecified, not specified, not set, ?"]),
    "unknown": "prefer not to say, rather not say, prefer not to answer, undisclosed, not disclosed, declined, private",
}
NORMAL_FORMS = {code: gender for gender, codes in CODES.items() for code in codes.split(", ")}
TITLE_CERTAINTY = 0.99


@dataclass(frozen=True)
class GenderModel(ScoringModel[Gender, GenderFigures]):
    min_confidence: float

    @classmethod
    def check(cls, data: Dataset, settings: Gender) -> None:
        if not {"first_name", "full_name", "gender"} & set(data.users.columns):
            raise NotPossible("The users have no names. Select first_name or full_name in the [users] query.")

    @classmethod
    def fit(cls, data: Dataset, settings: Gender) -> Self:
        return cls(settings.min_confidence)

    def score(self, data: Dataset) -> Scored:
        users = data.users
        guessed = guess(users.select(pl.col("^(first|full)_name$"), country=_countries(data)))
        chance = pl.col("probability_female")
        by_name = (
            pl.when((chance >= self.min_confidence) & (chance > 0.5))
            .then(pl.lit("female"))
            .when(((1 - chance).round(3) >= self.min_confidence) & (chance < 0.5))
            .then(pl.lit("male"))
            .otherwise(pl.lit("unknown"))
        )
        declared = pl.lit(
            _declared(users["gender"])
            if "gender" in users
            else pl.Series([None], dtype=pl.String).new_from_index(0, users.height)
        )
        genders = guessed.select(
            user_id=users["id"],
            gender=pl.coalesce(declared, by_name),
            probability_female=pl.when(declared.is_null())
            .then(chance)
            .when(declared.is_in(["female", "male"]))
            .then((declared == "female").cast(pl.Float64)),
            source=pl.when(declared.is_not_null()).then(pl.lit("declared")).otherwise("source"),
        )
        return Scored({"genders": genders}, {"counts": genders.group_by("gender", "source").len()})

    def summarise(self, tallies: Frames) -> Summary[GenderFigures]:
        def totals(by: str) -> dict[str, int]:
            return dict(
                tallies["counts"].group_by(by).agg(pl.col("len").sum()).sort("len", by, descending=True).iter_rows()
            )

        found = totals("gender")
        counts = {gender: found.pop(gender, 0) for gender in ("female", "male", "unknown")}
        # A rare wording could point to the person who typed it.
        common = {value: count for value, count in list(found.items())[:5] if count >= 5}
        if rare := sum(found.values()) - sum(common.values()):
            common["other declared"] = rare
        counts |= common
        users = sum(counts.values())
        summary = Summary[GenderFigures](
            {
                "users": users,
                "counts": counts,
                "shares": {gender: count / users for gender, count in counts.items()},
                "sources": totals("source"),
                "min_confidence": self.min_confidence,
            }
        )
        if guessed := summary.figures["sources"].get("name"):
            summary.notes.append(f"For {counted(guessed, 'user')} this is a statistical guess from the name.")
        if codes := sorted(value for value in found if value.isdigit())[:5]:
            summary.warnings.append(
                f"The declared genders {listed(codes)} were kept as they are, since applications number them "
                "differently. Translate them with CASE in the [users] query."
            )
        return summary


def guess(people: pl.DataFrame) -> pl.DataFrame:
    """`probability_female` and its `source`, for rows of `country` and `first_name`, `full_name` or both."""
    guessed = people.select(probability_female=pl.repeat(None, pl.len(), dtype=pl.Float64), source=pl.lit("none"))
    for column in (name for name in ("full_name", "first_name") if name in people):
        pairs = people.select("country", name=column)
        distinct = pairs.unique()
        names = given_names(distinct["name"], full=column == "full_name").with_columns(distinct["country"])
        by_title = 0.5 + (names["title"] - 0.5) * (2 * TITLE_CERTAINTY - 1)
        distinct = distinct.with_columns(
            chance=by_title.fill_null(female_chance(names)).round(3), titled=by_title.is_not_null()
        )
        found = pairs.join(distinct, on=["country", "name"], how="left", nulls_equal=True, maintain_order="left")
        guessed = pl.concat([guessed, found.select("chance", "titled")], how="horizontal").select(
            probability_female=pl.coalesce("chance", "probability_female"),
            source=pl.when("titled")
            .then(pl.lit("title"))
            .when(pl.col("chance").is_not_null())
            .then(pl.lit("name"))
            .otherwise("source"),
        )
    return guessed


def _countries(data: Dataset) -> pl.Series:
    """Declared, else located."""
    countries = pl.repeat(None, data.users.height, dtype=pl.String, eager=True)
    if (places := data.earlier("locations")) is not None:
        countries = places["country_code"].gather(rows_of(data.users["id"], places["user_id"]))
    return country_codes(data.users["country"]).fill_null(countries) if "country" in data.users else countries


def _declared(values: pl.Series) -> pl.Series:
    stripped = values.str.strip_chars()
    code = stripped.str.to_lowercase().str.replace_all("_", " ").str.strip_chars_end(".")
    return code.replace_strict(NORMAL_FORMS, default=stripped, return_dtype=pl.String)
