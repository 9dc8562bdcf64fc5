"""How often customers buy and when they stop (BG/NBD), and how much they spend (Gamma-Gamma).

Fader, Hardie and Lee (2005), and Fader and Hardie (2013). `repeats` are purchases after the first; `span` is
the time from the first purchase to the last, and `tenure` from the first until now.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, digamma, expit, gammaln

from analytics.dataset import Array
from analytics.modelling.cores import blocks

#: A faint pull on the log parameters, which settles those that the data leaves free.
PULL = 1e-4
LOG_LIMIT = 12.0
#: At q of 1 or less, Gamma-Gamma's mean spend is infinite or negative.
LEAST_Q = 1.05

# Tanh-sinh quadrature on (0, 1), which copes with what beta quantiles do at both ends.
_STEPS = np.linspace(-2.6, 2.6, 53)
_NODES = expit(np.pi * np.sinh(_STEPS))
_WEIGHTS = np.cosh(_STEPS) * _NODES * (1 - _NODES)
_WEIGHTS /= _WEIGHTS.sum()

Likelihood = Callable[[Array], tuple[float, Array]]


@dataclass(frozen=True)
class Bgnbd:
    r: float
    alpha: float
    a: float
    b: float
    log_likelihood: float = 0.0


@dataclass(frozen=True)
class GammaGamma:
    p: float
    q: float
    gamma: float


def _maximised(likelihood: Likelihood, start: list[float], cases: int) -> Array:
    """The best positive parameters. `likelihood` gives its logarithm and the gradient of that."""
    from scipy.optimize import minimize

    centre = np.log(start)

    def loss(logs: Array) -> tuple[float, Array]:
        value, gradient = likelihood(np.exp(logs))
        away = logs - centre
        return (PULL * away @ away - value) / cases, (2 * PULL * away - gradient * np.exp(logs)) / cases

    bounds = [(middle - LOG_LIMIT, middle + LOG_LIMIT) for middle in centre]
    options = {"ftol": 1e-13, "gtol": 1e-8, "maxiter": 300}
    best = minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(np.exp(best.x))


def _log_odds_gone(model: Bgnbd, repeats: Array, span: Array, tenure: Array) -> Array:
    r, alpha, a, b = model.r, model.alpha, model.a, model.b
    silence = (r + repeats) * np.log((alpha + tenure) / (alpha + span))
    return np.where(repeats > 0, np.log(a / (b + np.maximum(repeats - 1, 0))) + silence, -np.inf)


def fit_purchases(repeats: Array, span: Array, tenure: Array) -> Bgnbd:
    counts, sizes = np.unique(repeats, return_counts=True)
    earlier = np.maximum(repeats - 1, 0)

    def likelihood(parameters: Array) -> tuple[float, Array]:
        r, alpha, a, b = parameters
        odds = _log_odds_gone(Bgnbd(r, alpha, a, b), repeats, span, tenure)
        gone, log_tenure = expit(odds), np.log1p(tenure / alpha)
        by_count = gammaln(r + counts) - gammaln(r) + gammaln(b + counts) - gammaln(b)
        by_count += gammaln(a + b) - gammaln(a + b + counts) - counts * np.log(alpha)
        value = sizes @ by_count + (np.logaddexp(0, odds) - (r + repeats) * log_tenure).sum()
        shared = sizes @ (digamma(a + b) - digamma(a + b + counts))
        exposure = (1 - gone) / (alpha + tenure) + gone / (alpha + span)
        gradient = [
            sizes @ (digamma(r + counts) - digamma(r))
            - ((1 - gone) * log_tenure + gone * np.log1p(span / alpha)).sum(),
            len(repeats) * r / alpha - (r + repeats) @ exposure,
            shared + gone.sum() / a,
            shared + sizes @ (digamma(b + counts) - digamma(b)) - (gone / (b + earlier)).sum(),
        ]
        return float(value), np.array(gradient)

    best = _maximised(likelihood, [1, tenure.sum() / repeats.sum(), 1, 3], len(repeats))
    r, alpha, a, b = best.tolist()
    return Bgnbd(r, alpha, a, b, likelihood(best)[0])


def purchases_ahead(model: Bgnbd, repeats: Array, span: Array, tenure: Array, horizon: float) -> tuple[Array, Array]:
    """The chance of no purchase within the horizon, and the expected number of purchases.

    The first is not one minus the chance of being "alive", which is certain for everyone who bought once.
    """
    alive = expit(-_log_odds_gone(model, repeats, span, tenure))
    pairs, pair = np.unique(repeats + 1j * tenure, return_inverse=True)
    shape, reach = model.r + pairs.real, horizon / (model.alpha + pairs.imag)
    # The closed form overflows for heavy buyers and is 0/0 at a = 1, so integrate over the chance of leaving.
    counts, count = np.unique(pairs.real, return_inverse=True)
    quantiles = np.maximum(betaincinv(model.a, model.b + counts[:, None], _NODES), 1e-100)
    if_alive = np.empty(len(pairs))
    for some in blocks(len(pairs), 4096):
        leaving = quantiles[count[some]]
        left = -np.expm1(-shape[some, None] * np.log1p(leaving * reach[some, None]))
        if_alive[some] = (left / leaving * _WEIGHTS).sum(axis=1)
    return 1 + alive * np.expm1(-shape * np.log1p(reach))[pair], alive * if_alive[pair]


def fit_spend(purchases: Array, mean: Array) -> GammaGamma:
    """From customers' numbers of purchases and their mean values, all positive."""
    counts, sizes = np.unique(purchases, return_counts=True)
    total = purchases * mean

    def likelihood(parameters: Array) -> tuple[float, Array]:
        p, q, gamma = parameters + np.array([0, LEAST_Q, 0])
        own, shared = np.log1p(gamma / total), np.log1p(total / gamma)
        value = sizes @ (gammaln(p * counts + q) - gammaln(p * counts) - gammaln(q))
        both = digamma(p * counts + q)
        gradient = [
            sizes @ (counts * (both - digamma(p * counts))) - purchases @ own,
            sizes @ (both - digamma(q)) - shared.sum(),
            len(mean) * q / gamma - ((p * purchases + q) / (gamma + total)).sum(),
        ]
        return float(value - p * purchases @ own - q * shared.sum()), np.array(gradient)

    p, q, gamma = _maximised(likelihood, [3, 3, float(np.median(mean))], len(mean)).tolist()
    return GammaGamma(p, q + LEAST_Q, gamma)


def purchase_value(model: GammaGamma, purchases: Array, total: Array) -> Array:
    """What a customer's next purchase is expected to be worth: their own mean, pulled towards everyone's."""
    value: Array = model.p * (model.gamma + total) / (model.p * purchases + model.q - 1)
    return value
