"""Finding the given name in whatever people typed."""

import polars as pl

from analytics.blanks import BLANKS

FEMALE_TITLES = "mrs|ms|miss|madam|madame|mme|mlle|dame|frau|sra|srta|señora|senhora|signora|sister|smt|mevr"
MALE_TITLES = "mr|mister|sir|lord|herr|monsieur|señor|senhor|signor|father|brother|dhr"
OTHER_TITLES = "dr|dra|doctor|prof|professor|rev|reverend|capt|sgt|lt|col|hon|ing|dipl|dott|sr|fr|st|the"
SUFFIXES = r"(?i)([\s,]+(jr|sr|ii|iii|iv|ph\.?d|m\.?d|esq|mba|cpa|dds|rn)\.?)+\s*$"
PLACEHOLDERS = """
    n-a unknown anonymous anon blank empty deleted removed redacted private
    admin administrator root system sysadmin superuser moderator staff support service info sales office contact
    test tester testing testuser demo dummy sample example fake temp default guest user username customer client
    member account name first firstname vorname no not true false foo bar baz abc asd asdf qwerty bot robot team
"""
NO_GUESS = (
    r"@|://|www\.|\.(com|net|org)\b|\b(inc|llc|ltd|gmbh|corp|plc|limited|company|family)\b"
    r"|&|\s(and|und|et|\+)\s|^n/a$|^mx\b"
)
WORD = r"[\p{L}\p{M}\d_]+(?:['-][\p{L}\p{M}\d_]+)*"
PARTS = (
    rf"^\W*(?P<titles>(?:(?:{FEMALE_TITLES}|{MALE_TITLES}|{OTHER_TITLES})(?:\.[\s-]*|\s+|$))*)"
    rf"(?P<initials>(?:\p{{L}}(?:\.[\s-]*|\s+))*)(?P<first>{WORD})?\W*(?P<second>{WORD})?\W*(?P<third>\w)?"
)
SURNAME_FIRST = r"(?i)^((?:(?:van|von|de|der|den|del|della|di|da|dos|du|la|le|al|el|st\.?)\s+)*[^,\s]+),\s*(\S.*)$"
#: As in DUPONT Marie.
CAPITALS_FIRST = r"^(\p{Lu}[\p{Lu}'-]{3,})\s+(\p{Lu}\p{Ll}.*)$"
#: Alphabets that spell out their vowels, so that a transliteration is the same name.
READABLE = r"^[\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Georgian}\p{M}'-]{2,40}$"


def given_names(names: pl.Series, *, full: bool) -> pl.DataFrame:
    """For each name: its `first` and `second` given names in lower case, and `title`, 1 if female and 0 if male."""
    name = pl.col("name").str.normalize("NFKC").str.replace_all(r'\p{Cf}|\(.*?\)|".*?"', "")
    name = name.str.replace_many(["’", "`", "‐", "–", "İ"], ["'", "'", "-", "-", "I"]).str.strip_chars()
    # Two capitals before a name that is not in capitals are initials, even if they spell a title.
    name = name.str.replace(r"^(\p{Lu})(\p{Lu})\s+(\p{Lu}\p{Ll})", "$1. $2. $3")
    if full:
        name = name.str.replace(SUFFIXES, "").str.replace(SURNAME_FIRST, "$2 $1")
        # Any other comma starts a job or a firm, or follows a double surname. Neither side can be trusted.
        name = pl.when(~name.str.contains(",")).then(name.str.replace(CAPITALS_FIRST, "$2 $1"))
    cleaned = names.to_frame("name").select(name.str.to_lowercase())
    parts = cleaned.select(
        pl.when(~pl.col("name").str.contains(NO_GUESS)).then("name").str.extract_groups(PARTS)
    ).unnest("name")

    first, second = pl.col("first"), pl.col("second")
    real = ~first.is_in([*BLANKS, *PLACEHOLDERS.split()]) & ~first.str.contains(r"^(x+|a+|z+)$")
    has_first, has_second = real & first.str.contains(READABLE), real & second.str.contains(READABLE)
    if full:
        # The last word is the surname, even where it is all that follows a title or an initial.
        has_first &= second.is_not_null() | ((pl.col("titles") == "") & (pl.col("initials") == ""))
        has_second &= pl.col("third").is_not_null()
    return parts.select(
        first=pl.when(has_first).then(first),
        second=pl.when(has_first & has_second).then(second),
        title=pl.when(pl.col("titles").str.contains(rf"\b({FEMALE_TITLES})\b"))
        .then(1.0)
        .when(pl.col("titles").str.contains(rf"\b({MALE_TITLES})\b"))
        .then(0.0),
    )
