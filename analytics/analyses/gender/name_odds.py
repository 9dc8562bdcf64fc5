"""The chance that a given name is a woman's, from two sources and the country."""

import polars as pl

from analytics.analyses.gender.name_figures import (
    ENDING_SIZES,
    REGION_OF,
    counted_names,
    folded,
    listed_names,
    name_endings,
)

#: Evidence is measured in imagined people. This many stand for what the name's ending alone suggests.
DOUBT = 0.5
#: A first name at least this clear is not weighed against the second.
CLEAR = 0.85


def female_chance(names: pl.DataFrame) -> pl.Series:
    """For rows of `first`, `second` and `country`. Null where no source has either name."""
    region = names["country"].replace_strict(REGION_OF, default=None, return_dtype=pl.Int64)
    words = pl.DataFrame({"word": pl.concat([names["first"], names["second"]]), "region": pl.concat([region, region])})
    distinct = words.drop_nulls("word").unique(maintain_order=True)
    figures = _of_words(distinct)
    # An unknown compound, such as Jean-Aymeric, goes by its first part.
    parts = distinct.with_columns(pl.when(~figures["known"]).then(pl.col("word").str.extract(r"^([^-]{3,})-")))
    distinct = distinct.with_columns(chance=_of_words(parts)["chance"].fill_null(figures["chance"]))
    chances = words.join(distinct, on=["word", "region"], how="left", nulls_equal=True, maintain_order="left")["chance"]

    first, second = pl.col("first"), pl.col("second")
    lead = first.fill_null(0.5)
    # The second name counts for half: it is sometimes a surname, or a saint of the other gender.
    odds = lead / (1 - lead) * (second / (1 - second)).sqrt()
    unclear = lead.is_between(1 - CLEAR, CLEAR) & second.is_not_null()
    both = pl.DataFrame({"first": chances[: names.height], "second": chances[names.height :]})
    return both.select(pl.when(unclear).then(odds / (1 + odds)).otherwise(first)).to_series()


def _of_words(words: pl.DataFrame) -> pl.DataFrame:
    words = words.with_row_index().with_columns(key=folded(words["word"]))
    known = pl.col("key").is_in(words["key"].drop_nulls().unique().implode())
    counts = (
        counted_names()
        .filter(known)
        .select(
            "key",
            counted=pl.col("female").cast(pl.Float64),
            counted_weight=pl.col("sources").sqrt() + pl.col("people").log1p() / 2,
        )
    )
    entries = words.join(listed_names().filter(known), on="key", suffix="_listed", maintain_order="left_right")
    # An accent, where it was typed, tells names apart: Renée is not René.
    accented = (pl.col("spelling") == pl.col("word")) & pl.col("word").str.contains(r"[^a-z'-]")
    entries = entries.with_columns(accented=accented).filter(
        pl.col("accented") | ~pl.col("accented").any().over("index")
    )
    local_entries = entries.filter(pl.col("region") == pl.col("region_listed"))
    figures = (
        words.join(counts, on="key", how="left", maintain_order="left")
        .join(_pooled("listed", entries), on="index", how="left", maintain_order="left")
        .join(_pooled("local", local_entries), on="index", how="left", maintain_order="left")
        .with_columns(pl.col("^(counted|listed|local)(_weight)?$").fill_null(0), ending=_by_ending(words["key"]))
    )

    listed_weight = pl.col("listed_weight") * pl.when(pl.col("listed_accented")).then(4).otherwise(0.5)
    weight = pl.col("counted_weight") + listed_weight
    evidence = pl.col("counted") * pl.col("counted_weight") + pl.col("listed") * listed_weight
    world = (evidence + DOUBT * pl.col("ending").fill_null(0.5)) / (weight + DOUBT)
    # The country's figure leads, the more so the commoner the name is there.
    local_weight = 0.6 * pl.col("local_weight")
    chance = (pl.col("local") * local_weight + world) / (local_weight + 1)
    telling_ending = ~pl.col("ending").is_between(1 - CLEAR, CLEAR)
    by_ending = pl.when(telling_ending).then(pl.col("ending").clip(1 - CLEAR, CLEAR))
    return figures.select(known=weight > 0, chance=pl.when(weight > 0).then(chance).otherwise(by_ending).round(9))


def _pooled(name: str, entries: pl.DataFrame) -> pl.DataFrame:
    frequency, female = pl.col("frequency"), pl.col("female")
    # "Unisex" is a word, not a count, and says little beside one.
    firmness = pl.when((female == 0.5).all()).then(0.1).otherwise(1)
    return entries.group_by("index").agg(
        ((female * frequency).sum() / frequency.sum()).alias(name),
        (firmness * (2 + frequency.sum().log(2))).alias(f"{name}_weight"),
        pl.col("accented").any().alias(f"{name}_accented"),
    )


def _by_ending(keys: pl.Series) -> pl.Series:
    """The female share of the names that end as this one does, by the longest ending that enough share."""
    endings = name_endings()
    shares = [
        keys.str.tail(size).to_frame("ending").join(endings, on="ending", how="left", maintain_order="left")["female"]
        for size in ENDING_SIZES
    ]
    return pl.select(pl.coalesce(shares)).to_series()
