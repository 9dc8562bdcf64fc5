"""`load instacart` and `load baskets`."""

import gzip
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

import analytics

FILES = {
    "departments": "department_id,department\n1,produce\n",
    "aisles": "aisle_id,aisle\n1,fruit\n2,herbs\n",
    "products": 'product_id,product_name,aisle_id,department_id\n1,"Figs, 6"" wide; ripe",1,1\n2,Basil,2,1\n',
    "orders": "order_id,user_id,eval_set,order_number,order_dow,order_hour_of_day,days_since_prior_order\n"
    "30,1,prior,1,2,08,\n10,1,prior,2,5,15,10.0\n20,1,train,3,5,15,0.0\n40,2,prior,1,0,9,\n50,2,test,2,1,9,1.0\n",
    "order_products__prior": "order_id,product_id,add_to_cart_order,reordered\n"
    "30,2,1,0\n30,1,2,0\n10,1,1,1\n40,2,1,0\n",
    "order_products__train": "order_id,product_id,add_to_cart_order,reordered\n20,1,1,1\n99,1,1,0\n",
}


def kaggle(change=str, ending=".csv", **replaced):
    folder = Path("kaggle")
    folder.mkdir(exist_ok=True)
    for name, text in (FILES | replaced).items():
        if text is not None:
            content = change(text).encode()
            (folder / f"{name}{ending}").write_bytes(gzip.compress(content) if ending.endswith("gz") else content)
    return folder


def rows(file, sql):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(sql).fetchall()


def separated_by(mark):
    return lambda text: text.replace(",", mark).replace(f"Figs{mark}", "Figs,")


@pytest.mark.parametrize(
    ("change", "ending"),
    [
        (str, ".csv"),
        (str, ".csv.gz"),
        (lambda text: "\ufeff" + text.replace("\n", "\r\n"), ".csv"),
        (lambda text: "\n" + text.replace("\n", "\n\n"), ".csv"),
        (separated_by(";"), ".csv"),
        (lambda text: text.replace("10.0", "1.00E+01"), ".csv"),
        (separated_by("\t"), ".csv.gz"),
    ],
)
def test_instacart_as_people_save_it(userlore, change, ending):
    document = userlore("load", "instacart", kaggle(change, ending), "--json")
    assert document["totals"] == {"users": 2, "orders": 4, "events": 5, "items": 2}
    assert "1 order with no lines" in document["notes"][0]
    assert "1 line whose order" in document["notes"][1]
    items = analytics.connect().dataset().items
    assert items.select("name", "category", "subcategory").row(0) == ('Figs, 6" wide; ripe', "produce", "fruit")


def test_order_times_keep_the_gaps_the_weekday_and_the_sequence(userlore):
    userlore("load", "instacart", kaggle())
    found = rows("instacart.db", "select ordered_at from orders where user_id = 1 order by number")
    first, second, third = (datetime.fromisoformat(text) for (text,) in found)
    assert ((second.date() - first.date()).days, first.hour, first.strftime("%w")) == (10, 8, "2")
    assert second < third
    assert second.date() == third.date()


@pytest.mark.parametrize(
    ("replaced", "message"),
    [
        ({"aisles": None}, "no aisles.csv"),
        ({"aisles": "aisle_id,aisle\n"}, "no rows"),
        ({"aisles": ""}, "must name the columns aisle_id, aisle"),
        ({"aisles": "aisle_id,name\n1,fruit\n"}, "no column 'aisle'"),
        ({"aisles": "aisle_id,aisle\n1,fruit\n\n1,herbs\n"}, "Line 4 of kaggle/aisles.csv: aisle_id is '1'"),
        ({"aisles": "aisle_id,aisle\n1,fruit,extra\n"}, "not a table"),
        ({"orders": FILES["orders"].replace("10.0", "ten")}, "days_since_prior_order is 'ten'"),
        ({"orders": FILES["orders"].replace("10.0", "")}, "not the user's first order"),
        ({"orders": FILES["orders"].replace(",08,", ",25,")}, "from 0 to 23"),
    ],
)
def test_bad_instacart_files_are_named_and_nothing_is_made(userlore, replaced, message):
    assert message in userlore("load", "instacart", kaggle(**replaced), status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["kaggle"]


@pytest.mark.parametrize("text", ["3 1 3\n2\n", "\ufeff3 1 3\r\n\r\n2", " 3\t1  3 \r2\r"])
def test_baskets_as_people_save_them(userlore, text, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "elsewhere.db")
    Path("b.txt").write_bytes(text.encode())
    userlore("load", "baskets", "b.txt")
    assert rows("baskets.db", "select * from events") == [(1, 3, 1), (1, 1, 2), (1, 3, 3), (2, 2, 1)]
    assert analytics.connect().dataset().events["item"].to_list() == [2, 0, 2, 1]


def test_item_ids_that_only_look_alike_stay_apart(userlore):
    Path("b.txt").write_text("007 7\n")
    userlore("load", "baskets", "b.txt")
    assert rows("baskets.db", "select id from items") == [("007",), ("7",)]


@pytest.mark.parametrize(
    ("content", "message"), [(b"\n \n", "no baskets"), (b"1,2\n3,4\n", "by spaces"), (b"\xff1", "UTF-8")]
)
def test_bad_baskets(userlore, content, message):
    Path("b.txt").write_bytes(content)
    assert message in userlore("load", "baskets", "b.txt", status=1).stderr
    assert not Path("baskets.db").exists()


def test_load_replaces_only_what_it_made(userlore):
    Path("b.txt").write_text("1 2\n")
    rows("mine.db", "create table events (id)")
    assert "mine.db exists" in userlore("load", "baskets", "b.txt", "--db", "mine.db", status=1).stderr
    userlore("load", "baskets", "b.txt")
    rows("baskets.db", "create table analytics_forgotten as select 1 as user_id")
    Path("b.txt").write_text("a b c\n")
    assert userlore("load", "baskets", "b.txt", "--json")["totals"]["items"] == 3
    assert rows("baskets.db", "select * from analytics_forgotten") == [(1,)]

    edited = Path("analytics.toml").read_text() + "[segment]\ncount = 3\n"
    Path("analytics.toml").write_text(edited)
    assert "analytics.toml exists" in userlore("load", "baskets", "b.txt", status=1).stderr
    assert Path("analytics.toml").read_text() == edited
