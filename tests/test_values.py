"""Values as databases hold them give the right result, or a message with the column and a sample."""

from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.blanks import BLANKS
from analytics.db import values
from analytics.errors import AnalyticsError

MOMENTS = st.datetimes(datetime(1974, 1, 1), datetime(2200, 1, 1))
NOON = datetime(2020, 3, 4, 12)


def times(*given):
    return values.times(pl.Series(given), "t.when").to_list()


def numbers(*given):
    return values.numbers(pl.Series(given), "t.amount").to_list()


@given(MOMENTS, st.integers(-14 * 4, 14 * 4), st.sampled_from("T "))
def test_iso_times_with_any_zone_become_utc(moment, quarters, separator):
    local = moment.replace(tzinfo=UTC).astimezone(timezone(timedelta(minutes=15 * quarters)))
    assert times(local.isoformat(separator), moment.isoformat(separator)) == [moment, moment]


@given(MOMENTS, st.sampled_from([1, 10**3, 10**6, 10**9]))
def test_epoch_numbers_of_any_unit_as_numbers_or_text(moment, unit):
    moment = moment.replace(microsecond=0)
    number = int(moment.replace(tzinfo=UTC).timestamp()) * unit
    assert times(number) == [moment]
    assert times(str(number), "2020-03-04 12:00:00") == [moment, NOON]


@pytest.mark.parametrize(
    "spelling",
    [
        *("2020-03-04T12:00Z", "2020-03-04 12:00:00 UTC", "2020/3/4 12:00", "20200304T120000Z", "20200304120000"),
        *("2020-03-04 13:00:00+01", "2020-03-04 07:00:00 -0500", " 2020-03-04 12:00:00.0000000 ", "2458913.0"),
        *("2020-03-04 12:00:00 PM", "2020-03-04 1:00 pm +01:00", "2020-03-04 14:00:00 +0200 CEST"),
    ],
)
def test_spellings_of_one_moment(spelling):
    assert times(spelling) == [NOON]


def test_twelve_hour_clocks():
    assert [each.hour for each in times("2020-03-04 12:30 AM", "2020-03-04 11:00 PM")] == [0, 23]


@pytest.mark.parametrize(
    "stand_in",
    [
        "0000-00-00 00:00:00",
        "infinity",
        "-infinity",
        "",
        "0001-01-01 00:00:00",
        "9999-12-31",
        "1970-01-01",
        "0",
        "NULL",
    ],
)
def test_stand_ins_for_no_date(stand_in):
    assert times(stand_in, "2020-03-04 12:00:00") == [None, NOON]


def test_day_and_month_are_told_apart_by_the_whole_column():
    assert times("3/4/2020 12:00", "12/31/2020")[0] == NOON
    assert times("04.03.2020 12:00", "31.12.2020")[0] == NOON


@pytest.mark.parametrize(
    "column",
    [["03/04/2020"], ["12/31/2020", "31/12/2020"], ["2020-02-30"], ["soon"], ["01-02-03 04:05:06"], [17], ["2020-03"]],
)
def test_doubtful_dates_are_refused_with_a_sample(column):
    with pytest.raises(AnalyticsError, match=rf"t\.when .*{column[0]}"):
        times(*column)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from(["${}", "{} EUR", "{}"]),
    st.booleans(),
)
def test_formatted_money(cents, template, european):
    texts = [template.format(f"{each / 100:,.2f}") for each in cents]
    if european:
        texts = [text.translate(str.maketrans(",.", ".,")) for text in texts]
    assert numbers(*texts) == [each / 100 for each in cents]


def test_blanks_brackets_and_small_decimals():
    assert numbers("(3.50)", " ", "NaN", "1e3", None) == [-3.5, None, None, 1000, None]
    assert numbers("0,125", "1,250") == [0.125, 1.25]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1,234"], "decimal mark"),
        (["1.5", "2,5"], "decimal mark"),
        (["$1", "€2"], "mixes currencies"),
        (["1,799 €", "1,659 €"], "decimal mark"),
        (["$3.499", "$3.250"], "decimal mark"),
        (["1.200 KWD", "950 KWD"], "decimal mark"),
        (["1.200 BTC", "950 BTC"], "decimal mark"),
        (["1.200 EUR", "1500 EUR"], "decimal mark"),
        (["1.200 €", "1,200 €", "950 €"], "decimal mark"),
        (["1.234", "950"], "decimal mark"),
        (["1,200", "3"], "decimal mark"),
        (["1,50 €", "12€50"], "'12€50'"),
        (["1 234,50", "12 50"], "'12 50'"),
        (["free"], "'free'"),
        (["$"], r"'\$'"),
        ([float("inf")], "finite"),
    ],
)
def test_doubtful_numbers_are_refused(column, message):
    with pytest.raises(AnalyticsError, match=rf"t\.amount .*{message}"):
        numbers(*column)


ONE_MARK = {
    ("1.200 €", "950 €", "2.500 €"): [1200, 950, 2500],
    ("$1,200", "$950", "($1,234)"): [1200, 950, -1234],
    ("1.234 EUR", "40 EUR", "n/a"): [1234, 40, None],
    ("1.200 EUR", "2.500 EUR"): [1200, 2500],
    ("$1,234", "$2,345"): [1234, 2345],
    ("1.234 €", "−2.345 €"): [1234, -2345],
    ("JPY 1,234",): [1234],
    ("1.200", "950", "2.500"): [1200, 950, 2500],
    ("1,200", "950"): [1200, 950],
    ("1.200 KWD", "1.200.000 KWD"): [1200, 1_200_000],
    ("1.200", "2", "3"): [1.2, 2, 3],
    ("1.200", "950.000"): [1.2, 950],
    ("1.200 €", "950 €", "0.125 €"): [1.2, 950, 0.125],
}


@pytest.mark.parametrize("column", ONE_MARK)
def test_the_column_shows_whether_a_mark_parts_thousands(column):
    assert numbers(*column) == ONE_MARK[column]


@pytest.mark.slow_on_servers
def test_sql_parts_thousands_as_the_reader_does(database):
    texts = sorted({text for column in ONE_MARK for text in column})
    database.create("t", "price varchar(20)", [(text,) for text in texts])
    with database.open() as db, db.explained("Failed"):

        def read(column, text):
            parsed = "\n".join(db.dialect.parsed("price", values.notation(pl.Series(column), "t.price"), "t.price"))
            [(number,)] = db.execute(f"select {parsed} from t where price = {db.literal(text)}")
            return number and float(number)

        for column, expected in ONE_MARK.items():
            assert [read(column, text) for text in column] == expected
        with pytest.raises(db.driver_error, match="Not a number"):
            read(["950", "40"], "1.200")


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=5))
def test_integer_ids_survive_text(ids):
    column = pl.Series(ids)
    assert values.like(values.text(values.ids(column, "t.id")), column).to_list() == ids


def test_float_ids_are_kept_only_if_exact():
    assert values.ids(pl.Series([17850.0, None, float("nan")]), "t.id").to_list() == [17850, None, None]
    for inexact in (1.5, 2.0**60):
        with pytest.raises(AnalyticsError, match=r"t\.id is not an exact id"):
            values.ids(pl.Series([inexact]), "t.id")


def test_ids_meet_across_types():
    assert values.like(pl.Series(["7.0", "x"]), pl.Series([1])).to_list() == [7, None]
    assert values.like(pl.Series(["00-ff"]), pl.Series([b"\x01"])).to_list() == [b"\x00\xff"]


@pytest.mark.parametrize("blank", BLANKS)
def test_every_blank_is_missing(blank):
    for spelling in (blank, f" {blank.upper()} "):
        assert numbers(spelling, "1.5") == numbers(spelling, "$1.50") == [None, 1.5]
        assert times(spelling, "2020-03-04 12:00:00") == [None, NOON]
        assert values.flags(pl.Series([spelling, "yes"]), "t.on").to_list() == [None, True]


def test_nat_is_blank_only_as_a_time():
    assert times("NaT", "2020-03-04 12:00:00") == [None, NOON]
    with pytest.raises(AnalyticsError, match="'Nat'"):
        numbers("Nat")


def test_flags():
    assert values.flags(pl.Series(["Y", "f", "", "1"]), "t.on").to_list() == [True, False, None, True]
    with pytest.raises(AnalyticsError, match=r"t\.on .*'maybe'"):
        values.flags(pl.Series(["maybe"]), "t.on")
