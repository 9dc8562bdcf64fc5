import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from analytics.modelling import trees
from analytics.results import archive as models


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
        state = models.load(models.dump(trees.export(model)))
        on_thresholds = np.repeat(state["threshold"][:, None], 5, axis=1).astype(dtype)
        unseen = np.vstack([examples(dtype, 1)[0], on_thresholds])
        np.testing.assert_array_equal(trees.predict(state, unseen), raw(unseen))


def test_no_rows_and_wrong_shapes():
    rows, targets = examples(np.float64, 0)
    state = trees.export(HistGradientBoostingRegressor(max_iter=2).fit(rows, targets))
    assert trees.predict(state, rows[:0]).shape == (0,)
    with pytest.raises(ValueError, match="5 features"):
        trees.predict(state, rows[:, :3])
    with pytest.raises(ValueError, match="one output"):
        trees.export(HistGradientBoostingClassifier(max_iter=2).fit(rows, np.arange(1500) % 3))
