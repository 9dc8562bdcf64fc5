import numpy as np
import polars as pl
import pytest
import torch

from analytics.analyses.behavioral import NextOrder, lstm, recurrence
from analytics.analyses.behavioral.category_features import WIDTH, category_features
from analytics.analyses.behavioral.corrector import Corrector
from analytics.analyses.behavioral.next_order import NextOrderModel
from analytics.analyses.behavioral.predictors import ByHabits
from analytics.errors import AnalyticsError
from tests.shops import ITEMS, analysed, dataset, groceries

DATA = dataset(groceries(40), ITEMS)


def test_the_stored_recurrence_equals_pytorch():
    torch.manual_seed(0)
    network, lengths = lstm.Tutorial(7, 2), np.array([3, 1, 9, 4])
    inputs = torch.randn(int(lengths.sum()), 7)
    expected = torch.cat([network.layer(each)[0] for each in inputs.split(lengths.tolist())]).detach().numpy()
    layer = network.exported().layer
    np.testing.assert_allclose(recurrence.hidden_states(layer, inputs.numpy(), lengths), expected, atol=1e-5)
    last = recurrence.hidden_states(layer, inputs.numpy(), lengths, last_only=True)
    np.testing.assert_allclose(last, expected[lengths.cumsum() - 1], atol=1e-5)


def test_the_stored_corrector_equals_pytorch():
    baseline, baskets = ByHabits.prepare(DATA)
    features = category_features(baseline.habits, baskets, 4)
    torch.manual_seed(0)
    network = lstm.Corrector(WIDTH, 4)
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    logs = torch.tensor(features.values).log().reshape(-1, 4, WIDTH).transpose(0, 1)
    expected = network(logs / 2, logs[:, :, 0], torch.tensor(features.category))[-1].detach().numpy()
    model = Corrector(centre=0, spread=2, network=network.exported())
    np.testing.assert_allclose(model.log_odds(features), expected, atol=1e-4)


def test_padding_teaches_the_tutorial_nothing():
    """Were the padding after short histories learned from, their last orders would count many times over."""
    lengths = np.array([2] * 19 + [40])
    inputs = np.zeros((lengths.sum(), 3), np.float32)
    targets = np.zeros((lengths.sum(), 1), np.float32)
    targets[:38] = 1
    assert lstm.train_tutorial(inputs, targets, lengths, seed=0).heads.bias[0] < 0


def test_the_tutorial_learns_and_reports_its_auc():
    data = dataset(groceries(300), ITEMS)
    rows, summary = analysed(NextOrderModel, data, NextOrder(model="tutorial", target="Pets"))
    assert rows["category"].unique(maintain_order=True).to_list() == ["pets", "dairy eggs"]
    target, _ = summary.figures["validation"]
    assert target["users"] == 60 and target["models"]["tutorial"]["AUC"] > 0.7
    assert "ROC AUC for pets" in summary.notes[0]


def test_the_tutorial_can_do_without_the_auxiliary_head():
    settings = NextOrder(model="tutorial", auxiliary="none")
    assert analysed(NextOrderModel, DATA, settings)[0]["category"].unique().to_list() == ["breakfast"]
    assert [each["task"] for each in NextOrderModel.backtest(DATA, settings)] == ["breakfast in the next order"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (NextOrder(model="tutorial"), "needs --target"),
        (NextOrder(model="tutorial", target="snaks"), "Did you mean 'snacks'"),
        (NextOrder(model="tutorial", target="pets", auxiliary="pets"), "both"),
    ],
)
def test_wrong_heads_are_explained(settings, message):
    data = dataset(groceries(5), ITEMS.with_columns(pl.col("category").replace("breakfast", "tea")))
    with pytest.raises(AnalyticsError, match=message):
        NextOrderModel.fit(data, settings)


def test_other_models_say_that_they_have_no_target():
    _, summary = analysed(NextOrderModel, DATA, NextOrder(model="frequency", target="pets"))
    assert "--model tutorial" in summary.notes[0]


def test_training_leaves_pytorch_as_it_found_it():
    threads, random_state = torch.get_num_threads(), torch.get_rng_state()
    NextOrderModel.fit(DATA, NextOrder(model="lstm"))
    assert torch.get_num_threads() == threads and torch.equal(torch.get_rng_state(), random_state)
