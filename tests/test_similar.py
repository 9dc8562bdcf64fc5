from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import analytics
from analytics.analyses.similar import svd
from analytics.modelling import neighbours
from tests.frames import reading, result

SKILLS = ["ruby", "css", "sql", "go", "ios", "design"]
POINTS = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(0.6, 60, (120, 6)))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def nearest(vectors, count):
    cosines = unit(vectors) @ unit(vectors).T
    np.fill_diagonal(cosines, -2)
    rows = np.argsort(-cosines, axis=1, kind="stable")[:, :count]
    return rows, np.take_along_axis(cosines, rows, axis=1)


@pytest.fixture
def skills(sqlite):
    sqlite.create(
        "users", f"id integer, {' integer, '.join(SKILLS)} integer", pl.DataFrame(POINTS).with_row_index().rows()
    )
    sqlite.configure(users="select * from users")
    return sqlite


@pytest.mark.parametrize("rank", [2, 4, 6])
def test_the_classic_method_equals_a_full_numpy_svd(rank):
    rows, cosines = nearest(np.linalg.svd(POINTS, full_matrices=False)[0][:, :rank], 5)
    found = result("similar", reading(pl.DataFrame(POINTS)), rank=rank, count=5, weighting="none")["similar_users"]
    assert found["similar_user_id"].to_list() == rows.ravel().tolist()
    assert found["similarity"].to_numpy() == pytest.approx(cosines.ravel(), abs=2e-6)


@pytest.mark.parametrize("shape", [(300, 90), (90, 300)])
@pytest.mark.parametrize("solved_whole", [0, 1000])
def test_either_solver_spans_what_numpy_does(monkeypatch, shape, solved_whole):
    monkeypatch.setattr(svd, "SOLVED_WHOLE", solved_whole)
    matrix = sparse.random_array(shape, density=0.1, rng=0, format="csr")
    _, values, rows = np.linalg.svd(matrix.toarray())
    found, directions = svd.truncated_svd(matrix, 12, seed=0)
    assert found == pytest.approx(values[:12])
    assert directions @ directions.T == pytest.approx(rows[:12].T @ rows[:12], abs=1e-6)


def test_the_solver_for_many_users_agrees_too_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr(svd, "SOLVED_WHOLE", 0)
    monkeypatch.setattr(svd, "SINGLE_PRECISION_FROM", 0)
    matrix = sparse.random_array((301, 90), density=0.1, rng=0, format="csr")
    rows = np.linalg.svd(matrix.toarray())[2][:12]
    (_, one), (_, two) = (svd.truncated_svd(matrix, 12, seed=0, jobs=jobs) for jobs in (1, 2))
    assert (one == two).all()
    assert one @ one.T == pytest.approx(rows.T @ rows, abs=1e-3)


@pytest.mark.parametrize("structure", [0, 2])
def test_the_index_finds_the_true_neighbours_with_or_without_structure(monkeypatch, structure):
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 100)
    random = np.random.default_rng(0)
    vectors = unit(
        random.normal(size=(4000, 24)) + structure * random.normal(size=(30, 24))[random.integers(30, size=4000)]
    )
    index = neighbours.build(vectors.astype(np.float32), 11, seed=0, jobs=2)
    found = neighbours.others(index, vectors.astype(np.float32), np.arange(4000), 10, jobs=2)["row"].to_numpy()
    assert len(index.centres) > 50
    assert (found.reshape(-1, 10, 1) == nearest(vectors, 10)[0][:, None]).any(axis=2).mean() >= 0.98


def test_twins_are_neighbours_and_the_idle_get_none():
    events = {"user_id": [*range(30), 30, 31], "item_id": ["a"] * 30 + ["b", "b"]}
    found = result("similar", reading({"id": range(40)}, events), count=3)
    rows = found["similar_users"]
    assert found.summary["without_activity"] == 8
    assert rows.filter(user_id=1)["similar_user_id"].to_list() == [0, 2, 3]
    assert rows.filter(user_id=31).row(0) == (31, 1, 30, 1.0)
    assert rows["user_id"].max() == 31


def test_a_newcomer_is_folded_in_the_classic_way(skills, userlore):
    left, values, right = np.linalg.svd(POINTS, full_matrices=False)
    cosines = unit(left[:, :3]) @ unit(np.array([94, 10, 0, 0, 0, 0]) @ right[:3].T / values[:3])
    found = userlore("similar", "--like", '{"ruby": 94, "css": 10}', "--rank", 3, "--weighting", "none", "--json")
    assert [row["user_id"] for row in found["similar"]] == np.argsort(-cosines)[:10].tolist()
    assert {row["name"] for row in found["lacks"]} == {"sql", "go", "ios", "design"}
    assert skills.tables() == {"users"}


def test_one_users_neighbours_are_those_in_the_table(shop, userlore):
    table = analytics.connect().similar()["similar_users"]
    user = table["user_id"][0]
    found = userlore("similar", "--user", user, "--json")["similar"]
    assert [row["user_id"] for row in found] == table.filter(user_id=user)["similar_user_id"].to_list()
    bought = "select name from products p join line_items l on l.product_id = p.id join orders o on o.id = l.order_id"
    for who in (user, found[0]["user_id"]):
        assert set() < set(found[0]["shared"]) <= {name for (name,) in shop.execute(f"{bought} where user_id = {who}")}


@pytest.mark.parametrize(
    "layout", ["{}\n{}\n{}\n", '\ufeffuser_id\r\n"{}"\r\n\r\n {} \r\n{},\r\n', "id;Note\n{};a, b\n{}.0;\n{};c\n"]
)
def test_lookalikes_resemble_the_list_and_are_not_on_it(skills, userlore, layout):
    share = POINTS[:, 0] / POINTS.sum(axis=1)
    rubyists = np.argsort(-share)[:3].tolist()
    Path("ids.txt").write_text(layout.format(*rubyists), newline="")
    found = userlore("similar", "--audience", "ids.txt", "--count", 5, "--json")
    ids = [row["user_id"] for row in found["similar"]]
    assert found["audience"] == 3 and not found["warnings"]
    assert not set(ids) & set(rubyists)
    assert share[ids].mean() > 2 * share.mean()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--user", "999"], "no user with the id '999'"),
        (["--like", '{"rubi": 1}'], "Did you mean 'ruby'"),
        (["--like", '{"ruby": "lots"}'], "must be a number"),
        (["--like", "{}"], "nothing to compare"),
        (["--rank", "7"], "full rank is 6"),
        (["--audience", "absent.txt"], "Cannot read absent.txt"),
    ],
)
def test_refusals_name_the_cause(skills, userlore, arguments, message):
    assert message in userlore("similar", *arguments, status=1).stderr
