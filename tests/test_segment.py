import numpy as np
import polars as pl
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import analytics
from analytics import AnalyticsError
from analytics.analyses.segment import hierarchy, kmeans
from analytics.analyses.segment.diana import diana, divisive_coefficient
from tests.frames import reading, result

METHODS = ["kmeans", "diana", "ward", "complete"]


def tribes(size=100, seed=0):
    """Three groups, each good at one thing."""
    tribe = np.repeat(np.arange(3), size)
    points = np.random.default_rng(seed).normal(20, 2, (len(tribe), 3)) + 60 * np.eye(3)[tribe]
    return pl.DataFrame(points, schema=["ruby_points", "cssPoints", "sql_points"]), tribe


def diana_by_the_book(points):
    """Every split, as its two halves and its height."""
    distances, splits, clusters = cdist(points, points), {}, [list(range(len(points)))]
    while clusters:
        rest = clusters.pop()
        if len(rest) == 1:
            continue
        height, left = distances[np.ix_(rest, rest)].max(), []
        while len(rest) > 1:
            pull = {
                i: distances[i, rest].sum() / (len(rest) - 1) - (distances[i, left].mean() if left else 0) for i in rest
            }
            mover = max(pull, key=pull.get)
            if pull[mover] <= 0:
                break
            rest.remove(mover)
            left.append(mover)
        splits[frozenset(rest), frozenset(left)] = height
        clusters += [rest, left]
    return splits


@pytest.mark.parametrize("seed", range(3))
def test_diana_follows_its_definition(seed):
    points = np.random.default_rng(seed).lognormal(size=(60, 3))
    splits = diana_by_the_book(points)
    order, heights = diana(points)
    place = np.argsort(order)
    for halves, height in splits.items():
        low, high = sorted(sorted(place[list(half)]) for half in halves)
        assert low + high == list(range(low[0], high[-1] + 1))
        assert heights[low[-1]] == pytest.approx(height, abs=1e-12)
    last = [min(height for halves, height in splits.items() if row in halves[0] | halves[1]) for row in range(60)]
    assert divisive_coefficient(order, heights, np.ones(60)) == pytest.approx(1 - np.mean(last) / heights.max())


def test_weighted_rows_split_as_their_copies_would():
    points, weights = np.array([[0.0], [4], [5], [10]]), np.array([1, 1, 1, 30])
    copies = hierarchy.grow(np.repeat(points, weights, axis=0), "diana", None)
    assert sorted(diana(points, weights)[1]) == sorted(copies.heights[copies.heights > 0])


@pytest.mark.parametrize("method", ["ward", "complete"])
def test_bottom_up_trees_cut_as_scipy_does(method):
    points = np.random.default_rng(0).random((80, 2))
    tree = hierarchy.grow(points, method, None)
    for count in range(2, 9):
        assert adjusted_rand_score(tree.labels(count), fcluster(linkage(points, method), count, "maxclust")) == 1


def test_sampled_kmeans_is_as_tight_as_ten_full_starts():
    random = np.random.default_rng(0)
    points = random.normal(size=(20_000, 4)) + 2 * random.normal(size=(9, 4))[random.integers(9, size=20_000)]
    centres = kmeans.centres(points, 6, seed=0, jobs=1)
    inertia = ((points - centres[kmeans.nearest(points, centres)]) ** 2).sum()
    assert inertia <= 1.001 * KMeans(6, n_init=10, random_state=0).fit(points).inertia_


@pytest.mark.parametrize("method", METHODS)
def test_planted_groups_are_counted_found_and_named(method):
    users, tribe = tribes()
    found = result("segment", reading(users), method=method)
    assert adjusted_rand_score(tribe, found["user_segments"]["segment_id"]) == 1
    assert set(found["segments"]["name"]) == {"High ruby points", "High css points", "High sql points"}
    assert found["segments"]["description"].str.contains(r"Typically \w+ points (79|80|81)").all()


@pytest.mark.parametrize(("rounding", "built_on"), [(3, "a sample of 50 users"), (-2, "3 weighted distinct rows")])
def test_a_large_tree_says_what_it_was_built_on(monkeypatch, rounding, built_on):
    monkeypatch.setattr(hierarchy, "MOST_ROWS", 50)
    users, tribe = tribes()
    found = result("segment", reading(pl.DataFrame(users.to_numpy().round(rounding))), method="diana", count=3)
    assert found.summary["built_on"] == built_on
    assert adjusted_rand_score(tribe, found["user_segments"]["segment_id"]) == 1


def test_a_stored_tree_places_its_own_users_as_it_cut_them():
    points = np.random.default_rng(1).lognormal(size=(300, 2))
    found = result("segment", reading(pl.DataFrame(points)), method="diana", count=6, scale="none")
    assert (
        adjusted_rand_score(hierarchy.grow(points, "diana", None).labels(6), found["user_segments"]["segment_id"]) == 1
    )


def test_skew_does_not_put_nearly_everyone_in_one_segment():
    users = pl.DataFrame(np.random.default_rng(0).lognormal(2, 1.5, (1000, 3)).round())
    largest = {
        scale: result("segment", reading(users), count=4, scale=scale)["segments"]["size"].max()
        for scale in ("auto", "none")
    }
    assert largest["auto"] < 400 < 800 < largest["none"]


def test_the_shops_tribes_get_their_names(shop):
    names = " | ".join(analytics.connect().segment(count=7)["segments"]["name"])
    for planted in ("No orders yet", "produce", "pets", "dairy", "Lapsed"):
        assert planted in names


def test_a_rerun_keeps_the_model_and_records_who_moved(sqlite):
    users, _ = tribes()
    sqlite.create("users", "id integer, a real, b real, c real", users.with_row_index().rows())
    sqlite.configure(users="select * from users")
    app = analytics.connect()
    first = app.run(["segment"]).results["segment"]["user_segments"]["segment_id"]
    sqlite.execute("update users set a = 20, b = 80 where id = 0")
    for _ in range(2):  # The move stays on record.
        again = app.run(["segment"]).results["segment"]
        moved = again["user_segments"].drop_nulls("changed_at").select("user_id", "previous_segment_id", "segment_id")
        assert moved.rows() == [(0, first[0], first[100])]
        assert not again.summary["refitted"] and not again.warnings

    sqlite.execute("update users set c = c + 40")
    assert "drifted" in app.segment().warnings[0]


def test_a_refit_keeps_the_ids_of_segments_that_match(shop):
    before = analytics.connect().run({"segment": {"count": 5}}).results["segment"]
    after = analytics.connect(seed=9).segment(count=5)
    assert after.summary["refitted"]
    assert (before["user_segments"]["segment_id"] == after["user_segments"]["segment_id"]).mean() > 0.9


def test_when_a_stored_model_is_reused(shop):
    analytics.connect(as_of="2026-05-01").run(["segment"])

    def refitted(as_of, **settings):
        return analytics.connect(as_of=as_of).segment(**settings).summary["refitted"]

    assert not refitted("2026-05-01") and not refitted("2026-06-30")
    assert refitted("2026-04-01") and refitted("2026-05-01", count=3) and refitted("2026-05-01", refit=True)


def test_refusals_name_the_cause():
    users, _ = tribes()
    with pytest.raises(AnalyticsError, match="Did you mean 'ruby_points'"):
        result("segment", reading(users), features="ruby_pints")
    with pytest.raises(AnalyticsError, match="only 3 users differ"):
        result("segment", reading(users.head(3)), count=4)
