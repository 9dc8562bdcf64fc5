"""Running a trained LSTM, without PyTorch and with the same answer whatever else is in the batch."""

from dataclasses import dataclass

import numpy as np

from analytics.analyses.behavioral.baskets import offsets
from analytics.dataset import Array
from analytics.modelling.cores import blocks
from analytics.modelling.kernels import kernel

#: Sequences that run together; few enough to stay in the cache.
BLOCK = 256


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Array
    bias: Array


@dataclass(frozen=True, eq=False)
class TutorialNetwork:
    layer: Layer
    heads: Layer


@dataclass(frozen=True, eq=False)
class CorrectorNetwork:
    layer: Layer
    gate: Array
    #: A row for each head: its weights, and last its bias.
    heads: Array


def hidden_states(layer: Layer, inputs: Array, lengths: Array, *, last_only: bool = False) -> Array:
    """The LSTM's output after each row of `inputs`, which are sequences of these lengths laid end to end.

    `layer` has `weights` (gates × inputs, then units) and `bias`, with the gates in PyTorch's order.
    """
    units, width = len(layer.bias) // 4, inputs.shape[1]
    # A sigmoid is a tanh of half the argument, rescaled; so one call serves all four gates.
    halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), units)
    weights, bias = layer.weights * halves[:, None], layer.bias * halves
    outputs = np.empty((len(lengths) if last_only else len(inputs), units), np.float32)
    starts, longest_first = offsets(lengths), np.argsort(-lengths, kind="stable")
    for block in blocks(len(lengths), BLOCK):
        sequences = longest_first[block]
        firsts, sizes = starts[sequences], lengths[sequences]
        known = np.zeros((width + units, len(sequences)), np.float32)
        memory = np.zeros((units, len(sequences)), np.float32)
        for step in range(sizes[0]):
            rows = firsts[sizes > step] + step
            known[:width, : len(rows)] = inputs[rows].T
            gates = np.tanh(_affine(weights, bias, known, len(rows))).reshape(4, units, -1)
            memory = ((gates[1] + 1) * memory[:, : len(rows)] + (gates[0] + 1) * gates[2]) * 0.5
            known[width:, : len(rows)] = (gates[3] + 1) * np.tanh(memory) * 0.5
            if not last_only:
                outputs[rows] = known[width:, : len(rows)].T
        if last_only:
            outputs[sequences] = known[width:].T
    return outputs


@kernel
def _affine(weights: Array, bias: Array, columns: Array, count: int) -> Array:
    """`weights @ columns + bias`. BLAS would round a column differently depending on where it stands."""
    result = np.empty((len(weights), count), np.float32)
    fours = weights.shape[1] // 4 * 4
    for out in range(len(weights)):
        for column in range(count):
            result[out, column] = bias[out]
        for i in range(0, fours, 4):
            a, b, c, d = weights[out, i], weights[out, i + 1], weights[out, i + 2], weights[out, i + 3]
            for column in range(count):
                result[out, column] += (a * columns[i, column] + b * columns[i + 1, column]) + (
                    c * columns[i + 2, column] + d * columns[i + 3, column]
                )
        for i in range(fours, weights.shape[1]):
            a = weights[out, i]
            for column in range(count):
                result[out, column] += a * columns[i, column]
    return result
