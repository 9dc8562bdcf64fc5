import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from analytics.modelling.trees import Trees
from analytics.results import archive

NAMES = [*"abcde"]


def examples(dtype, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(1500, 5)).astype(dtype)
    rows[:, 4] = rows[:, 4].round()
    targets = rows[:, 0] * rows[:, 1] + rows[:, 4] + random.normal(size=1500)
    rows[random.random(rows.shape) < 0.1] = np.nan
    return rows, targets + 2 * np.isnan(rows[:, 2])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_stored_trees_equal_scikit_learn(dtype):
    rows, targets = examples(dtype, 0)
    regressor = HistGradientBoostingRegressor(max_iter=15, max_leaf_nodes=70, min_samples_leaf=3)
    classifier = HistGradientBoostingClassifier(max_iter=15).fit(rows, targets > 0)
    for model, raw in (
        (regressor.fit(rows, targets), regressor.predict),
        (classifier, classifier.decision_function),
    ):
        trees = Trees(**archive.load(archive.dump({"trees": Trees.of(model, NAMES)}))["trees"])
        on_thresholds = np.repeat(trees.threshold[:, None], 5, axis=1).astype(dtype)
        unseen = np.vstack([examples(dtype, 1)[0], on_thresholds])
        np.testing.assert_array_equal(trees.predict(unseen, NAMES), raw(unseen))


def test_trees_find_their_features_by_name():
    rows, targets = examples(np.float64, 0)
    trees = Trees.of(HistGradientBoostingRegressor(max_iter=5).fit(rows, targets), NAMES)
    rearranged = np.column_stack([targets, rows[:, ::-1]])
    np.testing.assert_array_equal(trees.predict(rearranged, ["new", *NAMES[::-1]]), trees.predict(rows, NAMES))
    assert trees.predict(rows[:0], NAMES).shape == (0,)
    with pytest.raises(ValueError, match="feature 'd'"):
        trees.predict(rows[:, :3], NAMES[:3])
    with pytest.raises(ValueError, match="5 columns"):
        trees.predict(rows[:, :3], NAMES)
    with pytest.raises(ValueError, match="one output"):
        Trees.of(HistGradientBoostingClassifier(max_iter=2).fit(rows, np.arange(1500) % 3), NAMES)
