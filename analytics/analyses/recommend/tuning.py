"""Tuning Item2Vec by successive halving: many settings train briefly, and the best train longer.

The settings that matter differ from one data set to the next, and from those for text (Caselles-Dupré,
Lesaint and Royo-Letelier 2018, "Word2Vec applied to Recommendation: Hyperparameters Matter").
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from analytics.analyses.recommend.item2vec import Training, train
from analytics.analyses.recommend.vectors import Vectors
from analytics.dataset import Array
from analytics.modelling.cores import blocks, parallel_map
from analytics.modelling.kernels import kernel
from analytics.modelling.purchase_log import Log
from analytics.modelling.ranking import Split

CHOICES: dict[str, tuple[Any, ...]] = {
    "window": (2, 3, 5, 8),
    # In multiples of an average item's share. For 4,000 items these are word2vec's usual 1e-3 and 1e-4.
    "subsampling": (0.0, 4.0, 0.4),
    "exponent": (1.0, 0.5, 0.0, -0.5),
    "directed": (False, True),
    "learning_rate": (0.035, 0.07),
}
#: How many settings go into each round, for how many epochs, and with how many negatives.
ROUNDS = ((12, 2, 5), (4, 4, 8), (2, 10, 12))
MEMORIES = (0.35, 0.7, 0.95)
#: Negative sampling and thinning take popularity out of the scores. These put it back, as weights of its log.
POPULARITY_WEIGHTS = (-0.3, 0.0, 0.25, 0.5, 0.9)
TUNING_LINES, QUERIES, RIVALS = 400_000, 8000, 4000
#: The final model's epochs are cut so that it sees no more lines than this.
MOST_TRAINING_LINES = 80_000_000


@dataclass(frozen=True)
class Tuned:
    training: Training
    memory: float = 0.7
    popularity: float = 0.5
    quality: float = 0.0

    def vectors(self, log: Log, trained: tuple[Array, Array]) -> Vectors:
        return Vectors(*trained, (self.popularity * np.log1p(log.counts)).astype(np.float32), self.memory)

    def fit(self, log: Log, seed: int) -> Vectors:
        return self.vectors(log, train(log, self.training, seed))


def tune(log: Log, given: dict[str, Any], repeats: bool, seed: int, jobs: int) -> Tuned:
    """`given` settings are kept as they are."""
    random = np.random.default_rng(seed)
    sample = log.where((random.random(log.users) < TUNING_LINES / len(log))[log.user])
    judge = _Judge(sample, repeats, seed)
    if not len(judge.split.queries):
        return Tuned(Training(**given))

    # Each value of each setting is tried equally often.
    columns = {name: random.permutation(np.resize(values, ROUNDS[0][0])).tolist() for name, values in CHOICES.items()}
    columns["subsampling"] = [float(f"{each / np.count_nonzero(log.counts):.2g}") for each in columns["subsampling"]]
    field = [Training(**dict(zip(columns, row, strict=True)) | given) for row in zip(*columns.values(), strict=True)]
    # A few epochs of little data would leave every candidate untrained.
    stretch = int(np.clip(30_000 // len(sample), 1, 5))
    finishers: list[Tuned] = []
    for entrants, epochs, negatives in ROUNDS:
        effort = {
            "epochs": min(epochs * stretch, given.get("epochs", 1000)),
            "negatives": given.get("negatives", negatives),
        }
        trials = [replace(each, **effort) for each in field]
        results = sorted(
            parallel_map(judge.trial, list(dict.fromkeys(trials))[:entrants], jobs), key=lambda each: -each.quality
        )
        field = [result.training for result in results]
        finishers.append(results[0])
    best = max(finishers, key=lambda each: each.quality)
    epochs = given.get("epochs", min(best.training.epochs, max(MOST_TRAINING_LINES // len(log), 2)))
    return replace(best, training=replace(best.training, epochs=epochs))


class _Judge:
    """Scores a model by how high it ranks one item of each held-back step among the commoner items."""

    def __init__(self, log: Log, repeats: bool, seed: int):
        self.seed = seed
        self.split = split = Split.of(log, log.timeline.last(1 if log.baskets else 2), repeats, QUERIES, seed)
        first = np.cumsum(split.wanted) - split.wanted
        self.answer = split.answers[first + np.random.default_rng(seed).integers(split.wanted)] % log.items
        self.rivals = np.argsort(-split.past.counts, kind="stable")[:RIVALS]
        self.own_rival = np.isin(self.answer, self.rivals)
        self.barred = np.zeros((len(split.queries), len(self.rivals) + 1), bool)
        if not repeats:
            place = np.full(log.items, len(self.rivals))
            place[self.rivals] = np.arange(len(self.rivals))
            for row, start, end in zip(self.barred, split.queries.start, split.queries.end, strict=True):
                row[place[log.item[start:end]]] = True

    def trial(self, training: Training) -> Tuned:
        past = self.split.past
        vectors = Tuned(training, popularity=1).vectors(past, train(past, training, self.seed))
        if not np.isfinite(vectors.outputs).all():
            return Tuned(training)
        weights = np.array(POPULARITY_WEIGHTS, np.float32)
        rivals, answers = vectors.outputs[self.rivals].T.copy(), vectors.outputs[self.answer]
        leads = np.outer(weights, vectors.bias[self.rivals])
        options = []
        for memory in MEMORIES:
            contexts = vectors.context(self.split.queries, memory)
            bars = np.einsum("ij,ij->i", contexts, answers)[:, None] + np.outer(vectors.bias[self.answer], weights)
            ranks = np.concatenate(
                [
                    _ranks(contexts[some] @ rivals, leads, bars[some], self.barred[some])
                    for some in blocks(len(bars), 64)
                ]
            )
            ranks = np.maximum(ranks - self.own_rival[:, None], 0)
            gains = np.where((ranks < 30) & vectors.known[self.answer, None], 1 / np.log2(ranks + 4), 0).mean(axis=0)
            options.append(Tuned(training, memory, POPULARITY_WEIGHTS[gains.argmax()], float(gains.max())))
        return max(options, key=lambda each: each.quality)


@kernel
def _ranks(scores: Array, leads: Array, bars: Array, barred: Array) -> Array:
    """For each query and each popularity weight, how many rivals reach the answer's score.

    Ties count against it, or a model that has learnt nothing would be perfect.
    """
    ranks = np.zeros(bars.shape, np.int32)
    for query in range(len(scores)):
        row, out = scores[query], barred[query]
        for weight in range(len(leads)):
            lead, bar, above = leads[weight], bars[query, weight] - np.float32(1e-4), np.int32(0)
            for rival in range(len(row)):
                above = np.int32(above + ((row[rival] + lead[rival] > bar) & ~out[rival]))
            ranks[query, weight] = above
    return ranks
