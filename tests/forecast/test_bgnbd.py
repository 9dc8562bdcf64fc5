import numpy as np
import pytest
from scipy.special import hyp2f1

from analytics.analyses.forecast import bgnbd

TRUE = {"r": 0.6, "alpha": 5.0, "a": 0.8, "b": 2.5}


def simulated(count, horizon, seed=0):
    random = np.random.default_rng(seed)
    rate = random.gamma(TRUE["r"], 1 / TRUE["alpha"], count)
    lifetime = random.geometric(random.beta(TRUE["a"], TRUE["b"], count).clip(1e-9))
    times = np.cumsum(random.exponential(size=(count, 150)), axis=1) / rate[:, None]
    times[np.arange(150) >= lifetime[:, None]] = np.inf
    tenure = random.integers(10, 60, count).astype(float)
    past = times <= tenure[:, None]
    later = (~past & (times <= tenure[:, None] + horizon)).sum(axis=1)
    return past.sum(axis=1), np.where(past, times, 0).max(axis=1), tenure, later


def test_finds_the_parameters_that_made_the_data_and_predicts_what_follows():
    *history, later = simulated(60_000, 20)
    model = bgnbd.fit_purchases(*history)
    assert {name: getattr(model, name) for name in TRUE} == pytest.approx(TRUE, rel=0.12)
    churn, purchases = bgnbd.purchases_ahead(model, *history, 20)
    for group in (history[0] == 0, history[0] == 1, history[0] > 5):
        assert churn[group].mean() == pytest.approx((later[group] == 0).mean(), abs=0.02)
        assert purchases[group].mean() == pytest.approx(later[group].mean(), rel=0.08)


@pytest.mark.parametrize(("a", "b"), [(0.79, 2.4), (0.02, 0.5), (4.0, 30.0)])
def test_expected_purchases_equal_the_closed_form(a, b):
    r, alpha, horizon = 0.24, 4.4, 39
    x, tenure = np.array([0, 0, 2, 30]), np.array([0, 38.0, 38.0, 20.0])
    z = horizon / (alpha + tenure + horizon)
    exact = (a + b + x - 1) / (a - 1) * (1 - (1 - z) ** (r + x) * hyp2f1(r + x, b + x, a + b + x - 1, z))
    exact /= 1 + (x > 0) * a / (b + x - 1)
    model = bgnbd.Bgnbd(r, alpha, a, b)
    assert bgnbd.purchases_ahead(model, x, tenure * (x > 0), tenure, horizon)[1] == pytest.approx(exact, rel=1e-3)


@pytest.mark.parametrize("a", [1e-5, 1.0, 1e4])
def test_heavy_buyers_do_not_overflow(a):
    repeats, tenure = np.array([100_000, 100_000]), np.array([500.0, 500.0])
    churn, purchases = bgnbd.purchases_ahead(
        bgnbd.Bgnbd(**TRUE | {"a": a}), repeats, np.array([500.0, 100.0]), tenure, 10
    )
    assert churn[0] < 0.1 and churn[1] == 1
    assert 1 < purchases[0] <= 2000 and purchases[1] == 0


def test_one_time_buyers_are_not_certain_to_stay():
    none = np.zeros(3)
    churn, _ = bgnbd.purchases_ahead(bgnbd.Bgnbd(**TRUE), none, none, np.array([0.0, 10, 200]), 12)
    assert 0.3 < churn[0] < churn[1] < churn[2] < 1


def gamma_gamma(p, q, gamma):
    random = np.random.default_rng(0)
    purchases = random.integers(1, 8, 20_000)
    return purchases, random.gamma(p * purchases, 1 / random.gamma(q, 1 / gamma, 20_000)) / purchases


@pytest.mark.parametrize("unit", [1e-4, 1, 1e6])
def test_finds_spend_parameters_in_any_currency(unit):
    model = bgnbd.fit_spend(*gamma_gamma(6, 4, 15 * unit))
    assert vars(model) == pytest.approx({"p": 6, "q": 4, "gamma": 15 * unit}, rel=0.1)


def test_spend_stays_positive_where_q_would_fall_below_one():
    purchases, mean = gamma_gamma(0.5, 0.4, 10)
    model = bgnbd.fit_spend(purchases, mean)
    value = bgnbd.purchase_value(model, purchases, purchases * mean)
    assert model.q > 1
    assert np.isfinite(value).all() and (value > 0).all()
