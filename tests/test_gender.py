import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import analytics
from analytics.analyses.gender.genders import guess
from tests.frames import reading, result


def genders(settings=None, **columns):
    users = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return result("gender", reading(users), **settings or {})["genders"]


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        (
            "female",
            ["Susan", "  sUSAN\t", "\u200bSusan\u00a0", "Ｓｕｓａｎ", "Susan (Sue)", "Prof. Dr. Susan", "Dr.Susan"],
        ),
        ("female", ["Ms. Carter", "Mme Dupont", "Frau Dr. Peter", "Miss"]),
        ("male", ["Mr Kelly", "Sir Vivian", "Herr Dr. Maria"]),
        ("male", ["T. S. Thomas", "A.Peter", "J Edgar", "J.-P. Louis"]),
        ("female", ["Anne-Sophie", "ANNA–LENA", "Sarah-Xyzzy", "Ana Maria"]),
        ("male", ["Karl-Heinz", "Jean-Baptiste", "Luis María", "René"]),
        ("female", ["Zoe\u0308", "Zoë", "helene", "İPEK", "Ольга", "Ελένη"]),
        ("male", ["Сергей", "Γιώργος", "Łukasz", "lukasz", "SØREN"]),
        ("unknown", ["明", "さくら", "민준", "محمد"]),
        ("unknown", [None, "", " ", "-", "N/A", "None", "undefined", "Guest", "test user", "xxx", "Q", "Q."]),
        ("unknown", ["4711", "anna1990", "anna@example.org", "www.anna.com", "Anna Ltd", "Anna & Tom", "Qxzvbk"]),
    ],
)
def test_first_names(expected, names):
    assert dict(zip(names, genders(first_name=names)["gender"], strict=True)) == dict.fromkeys(names, expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Susan James", "female"),
        ("James, Susan", "female"),
        ("THOMAS Claire", "female"),
        ("Peter Rose, Jr.", "male"),
        ("Dr. Susan B. Anthony PhD", "female"),
        ("Susan", "female"),
        ("van der Berg, Susan", "female"),
        ("Dipl.-Ing. Susan Meier", "female"),
        ("Susan Hill, Dean of Studies", "unknown"),
        ("MS Kumar", "unknown"),
        ("Mx. Peter Hill", "unknown"),
        ("S. James", "unknown"),
        ("Dr. James", "unknown"),
        ("Qxzvbk James", "unknown"),
    ],
)
def test_a_surname_is_never_taken_for_the_given_name(name, expected):
    assert genders(full_name=[name])["gender"].item() == expected


def test_the_full_name_serves_where_the_first_is_blank():
    assert genders(first_name=["", "Peter"], full_name=["Susan Hill", "Susan Hill"])["gender"].to_list() == [
        "female",
        "male",
    ]


def test_the_country_decides_only_where_it_has_figures():
    countries = ["it", "Italy", "ITA", "Germany", "KE", "Atlantis", None]
    found = genders(first_name=["Simone"] * 7, country=countries)
    assert found["gender"][:4].to_list() == ["male", "male", "male", "female"]
    assert found["probability_female"][4:].n_unique() == 1


def test_a_declared_gender_wins():
    declared = ["F", " Woman ", "MALE", "non-binary", "prefer_not_to_say", "", None]
    found = genders(first_name=["Peter"] * 7, gender=declared)
    assert found["gender"].to_list() == ["female", "female", "male", "non-binary", "unknown", "male", "male"]
    assert found["source"].to_list() == ["declared"] * 5 + ["name"] * 2


def test_it_abstains_below_the_confidence_asked_for():
    names = ["Casey", "Andrea", "Susan"]
    assert genders(first_name=names)["gender"].to_list() == ["unknown", "female", "female"]
    assert genders({"min_confidence": 0.95}, first_name=names)["gender"].to_list() == ["unknown", "unknown", "female"]


def test_shares_count_hard_labels_and_the_unknown():
    summary = result("gender", reading({"first_name": ["Susan", "Susan", "Peter", "Casey"]})).summary
    assert summary["shares"] == {"female": 0.5, "male": 0.25, "unknown": 0.25}


def test_a_located_country_serves_where_none_is_declared(shop):
    app = analytics.connect()
    app.write(app.locate())
    app.write(app.gender())
    rows = shop.execute(
        "select distinct a.country_code, a.gender from analytics_users a join users u on u.id = a.user_id "
        "where u.first_name = 'Andrea' and a.country_code is not null"
    )
    assert set(rows) == {("IT", "male"), ("DE", "female")}


@given(st.lists(st.text(max_size=30), min_size=1, max_size=8), st.sampled_from(["first_name", "full_name"]))
def test_any_text_gets_a_chance_or_none_and_padding_changes_nothing(names, column):
    people = pl.DataFrame({column: names + [f"  {name} " for name in names]}).with_columns(country=pl.lit("US"))
    chances = guess(people)["probability_female"]
    assert chances.is_between(0, 1).all()
    assert chances[: len(names)].to_list() == chances[len(names) :].to_list()
