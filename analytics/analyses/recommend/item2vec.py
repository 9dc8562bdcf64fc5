"""Item2Vec: word2vec's skip-gram with negative sampling, with items as words and a history as a sentence.

The items of one window share their negative samples (Ji et al. 2016, "Parallelizing Word2Vec in Shared and
Distributed Memory"), so that a window is a small matrix product on vectors that stay in the cache. One model
trains on one thread, which makes reruns identical.
"""

from dataclasses import dataclass

import numpy as np

from analytics.dataset import Array
from analytics.modelling.kernels import kernel, vector_kernel
from analytics.modelling.purchase_log import Log

#: Vectors are padded with zeros to a multiple of this, which the compiled loops take in one stride.
LANES = 32
#: Beyond this, the logistic function is as good as 0 or 1.
SATURATED = 8.0
LOGISTIC = (1 / (1 + np.exp(-np.linspace(-SATURATED, SATURATED, 1025)))).astype(np.float32)


@dataclass(frozen=True)
class Training:
    size: int = 64
    window: int = 3
    epochs: int = 10
    #: word2vec's `sample`: items above this share of all lines are thinned. 0 keeps everything.
    subsampling: float = 1e-3
    #: Negatives are drawn by frequency to this power.
    exponent: float = 0.75
    negatives: int = 5
    learning_rate: float = 0.025
    min_count: int = 1
    #: Whether an item predicts only what comes after it. In text, a word predicts both sides.
    directed: bool = False


def train(log: Log, training: Training, seed: int) -> tuple[Array, Array]:
    """Input and output vectors, a row for each item. An item below the minimum count has zeros."""
    counts = np.where(log.counts >= training.min_count, log.counts, 0)
    known = np.flatnonzero(counts)
    width = -(-training.size // LANES) * LANES
    inputs, outputs = _aligned_zeros(log.items, width), _aligned_zeros(log.items, width)
    if len(known):
        random = np.random.default_rng(seed)
        inputs[known, : training.size] = (random.random((len(known), training.size)) - 0.5) * 2 / training.size
        rarity = training.subsampling * counts.sum() / np.maximum(counts, 1)
        kept = np.minimum(np.sqrt(rarity) + rarity, 1) * (counts > 0) if training.subsampling else 1.0 * (counts > 0)
        odds = np.cumsum(counts[known].astype(float) ** training.exponent)
        slots = 1 << int(np.clip(np.log2(len(known)) + 5, 12, 23))
        noise = known[np.searchsorted(odds, (np.arange(slots) + 0.5) / slots * odds[-1])].astype(np.int32)
        sets = log.step_starts[:0] if log.ordered or not log.baskets else log.step_starts
        # A tuple's length is part of its type, so the compiler knows the width and unrolls every loop.
        _train(
            (log.item.copy(), log.user_starts, sets),
            (kept, noise),
            (inputs, outputs, (0,) * (width // LANES)),
            (training.window, training.epochs, training.negatives, training.learning_rate, training.directed),
            np.uint64(random.integers(1, 2**63)),
        )
    return inputs[:, : training.size].copy(), outputs[:, : training.size].copy()


def _aligned_zeros(rows: int, width: int) -> Array:
    """Rows that start on a cache line."""
    flat = np.zeros(rows * width + LANES, np.float32)
    offset = -flat.ctypes.data % (4 * LANES) // 4
    return flat[offset : offset + rows * width].reshape(rows, width)


@kernel
def _next_random(state: np.uint64) -> np.uint64:
    """Knuth's 64-bit linear congruential generator. Only its high bits are any good."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@kernel
def _below(state: np.uint64, limit: int) -> int:
    return int(np.int64((state >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32)))


@vector_kernel
def _train(
    text: tuple[Array, Array, Array],
    sampling: tuple[Array, Array],
    model: tuple[Array, Array, tuple[int, ...]],
    settings: tuple[int, int, int, float, bool],
    state: np.uint64,
) -> None:
    (items, user_starts, sets), (kept, noise), (inputs, outputs, lanes) = text, sampling, model
    window, epochs, negatives, first_rate, directed = settings
    width = LANES * len(lanes)
    sentence = np.empty(np.diff(user_starts).max(), np.int32)
    context, targets = np.empty(2 * window, np.uint32), np.empty(negatives + 1, np.uint32)
    errors = np.empty((2 * window, negatives + 1), np.float32)
    before = np.empty((negatives + 1, width), np.float32)
    users = len(user_starts) - 1
    for epoch in range(epochs):
        for basket in range(len(sets) - 1):  # A set has no order, so it gets a new one each time.
            for line in range(sets[basket + 1] - 1, sets[basket], -1):
                state = _next_random(state)
                other = sets[basket] + _below(state, line - sets[basket] + 1)
                items[line], items[other] = items[other], items[line]
        for user in range(users):
            length = 0
            for line in range(user_starts[user], user_starts[user + 1]):
                state = _next_random(state)
                sentence[length] = items[line]
                length += _below(state, 1 << 24) < kept[items[line]] * (1 << 24)
            done = (epoch + user_starts[user] / len(items)) / epochs
            rate = np.float32(first_rate * max(1 - done, 0.004))
            for middle in range(length):
                state = _next_random(state)
                reach, neighbours = 1 + _below(state, window), 0
                for place in range(max(middle - reach, 0), middle if directed else min(middle + reach + 1, length)):
                    if place != middle:
                        context[neighbours] = sentence[place]
                        neighbours += 1
                targets[0], samples = sentence[middle], 1
                for _ in range(negatives):
                    state = _next_random(state)
                    targets[samples] = noise[_below(state, len(noise))]
                    samples += targets[samples] != targets[0]

                for t in range(samples):
                    target = targets[t]
                    for d in range(width):
                        before[t, d] = outputs[target, d]
                for c in range(neighbours):
                    source = context[c]
                    for t in range(samples):
                        dot = np.float32(0)
                        for d in range(width):
                            dot += inputs[source, d] * before[t, d]
                        slot = min(
                            max(dot * np.float32(512 / SATURATED) + np.float32(512.5), np.float32(0)), np.float32(1024)
                        )
                        errors[c, t] = (np.float32(t == 0) - LOGISTIC[np.uint32(slot)]) * rate
                for c in range(neighbours):
                    source = context[c]
                    for t in range(samples):
                        error, target = errors[c, t], targets[t]
                        for d in range(width):
                            outputs[target, d] += error * inputs[source, d]
                for c in range(neighbours):
                    source = context[c]
                    for t in range(samples):
                        error = errors[c, t]
                        for d in range(width):
                            inputs[source, d] += error * before[t, d]
