"""Training the two LSTMs. Nothing else imports PyTorch; what leaves here is plain arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from analytics.analyses.behavioral.baskets import grouped, offsets
from analytics.analyses.behavioral.recurrence import CorrectorNetwork, Layer, TutorialNetwork
from analytics.dataset import Array
from analytics.errors import missing_extra
from analytics.modelling.cores import blocks

try:
    import torch
    from torch import Tensor, nn
    from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
except ImportError:
    raise missing_extra("The LSTM", "lstm") from None

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

TUTORIAL_UNITS, TUTORIAL_BATCH, TUTORIAL_EPOCHS, TUTORIAL_RATE, TUTORIAL_CLIP = 150, 20, 5, 1e-3, 10
#: Deeplearning4j's dropOut(0.25) is the share of inputs that it keeps.
TUTORIAL_KEPT = 0.25

UNITS, RATE, BATCH_CELLS = 16, 0.02, 2048
MOST_UPDATES, MOST_EPOCHS, PATIENCE = 2500, 20, 3
#: The network that is judged and kept is a running average of the one in training.
AVERAGING = 0.98
#: Pulls each category's own head towards the shared one.
HEAD_PENALTY = 1e-4
#: One buyer in so many is kept out of training, to tell when to stop.
WATCHED = 8


@dataclass(frozen=True)
class Pieces:
    """Short sequences of cells to learn from."""

    #: For each piece.
    starts: Array
    lengths: Array
    heads: Array
    buyers: Array
    #: The inputs of some cells, and how many each has.
    inputs: Callable[[Array], Array]
    width: int
    #: For each cell.
    baseline: Array
    targets: Array
    known: Array


@contextmanager
def _reproducible(seed: int) -> Iterator[np.random.Generator]:
    """One thread and one seed, leaving the caller's own use of PyTorch as it was."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield np.random.default_rng(seed)
    finally:
        torch.set_num_threads(threads)


def _step(optimiser: torch.optim.Adam, loss: Tensor, clip: float) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    nn.utils.clip_grad_value_(optimiser.param_groups[0]["params"], clip)
    optimiser.step()


def _tensor(values: Array) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=DEVICE)


def _array(values: Tensor) -> Array:
    return values.detach().cpu().numpy().copy()


def _padded(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Steps by sequences: the row to read, and whether it is real and not padding."""
    steps = np.arange(lengths.max())[:, None]
    return starts + np.minimum(steps, lengths - 1), steps < lengths


def _exported(layer: nn.LSTM) -> Layer:
    from_inputs, from_units, bias, more_bias = map(_array, layer.parameters())
    return Layer(np.hstack([from_inputs, from_units]), bias + more_bias)


class Tutorial(nn.Module):
    def __init__(self, inputs: int, heads: int):
        super().__init__()
        self.layer, self.heads = nn.LSTM(inputs, TUTORIAL_UNITS), nn.Linear(TUTORIAL_UNITS, heads)
        for weights in self.parameters():
            (nn.init.xavier_normal_ if weights.ndim > 1 else nn.init.zeros_)(weights)
        # As in Deeplearning4j, the forget gates start open.
        nn.init.ones_(self.layer.get_parameter("bias_ih_l0")[TUTORIAL_UNITS : 2 * TUTORIAL_UNITS])

    def forward(self, inputs: Tensor) -> Tensor:
        log_odds: Tensor = self.heads(self.layer(inputs)[0])
        return log_odds

    def exported(self) -> TutorialNetwork:
        return TutorialNetwork(_exported(self.layer), Layer(_array(self.heads.weight), _array(self.heads.bias)))


def train_tutorial(inputs: Array, targets: Array, lengths: Array, seed: int) -> TutorialNetwork:
    """`inputs` and `targets` have a row for each order of users who have `lengths` orders, two or more."""
    starts = offsets(lengths)[:-1]
    with _reproducible(seed) as random:
        network = Tutorial(inputs.shape[1], targets.shape[1]).to(DEVICE)
        optimiser = torch.optim.Adam(network.parameters(), TUTORIAL_RATE, foreach=True)
        for _ in range(TUTORIAL_EPOCHS):
            shuffled = random.permutation(len(lengths))
            for block in blocks(len(lengths), TUTORIAL_BATCH):
                users = shuffled[block]
                rows, real = _padded(starts[users], lengths[users] - 1)
                kept = random.random((*rows.shape, inputs.shape[1]), np.float32) < TUTORIAL_KEPT
                log_odds = network(_tensor(inputs[rows] * kept / TUTORIAL_KEPT))
                loss = cross_entropy(log_odds, _tensor(targets[rows + 1]), _tensor(real[:, :, None]), reduction="sum")
                _step(optimiser, loss / len(users), TUTORIAL_CLIP)
    return network.exported()


class Corrector(nn.Module):
    """Starts as the baseline. The gate says how far to trust that, and the heads what to add."""

    def __init__(self, inputs: int, heads: int):
        super().__init__()
        self.layer = nn.LSTM(inputs, UNITS)
        self.gate = nn.Parameter(torch.zeros(UNITS))
        self.shared = nn.Parameter(torch.zeros(UNITS + 1))
        self.own = nn.Parameter(torch.zeros(heads, UNITS + 1))

    def forward(self, inputs: Tensor, baseline: Tensor, heads: Tensor) -> Tensor:
        hidden, head = self.layer(inputs)[0], self.shared + self.own[heads]
        log_odds: Tensor = (1 + hidden @ self.gate) * baseline + (hidden * head[:, :-1]).sum(2) + head[:, -1]
        return log_odds

    def exported(self) -> CorrectorNetwork:
        return CorrectorNetwork(_exported(self.layer), _array(self.gate), _array(self.shared + self.own))


def _loss(network: Corrector, pieces: Pieces, chosen: Array) -> Tensor:
    rows, real = _padded(pieces.starts[chosen], pieces.lengths[chosen])
    heads = torch.as_tensor(pieces.heads[chosen], device=DEVICE)
    log_odds = network(_tensor(pieces.inputs(rows)), _tensor(pieces.baseline[rows]), heads)
    weights = _tensor(real & pieces.known[rows])
    return cross_entropy(log_odds, _tensor(pieces.targets[rows]), weights, reduction="sum")


def _buckets(pieces: Pieces, among: Array, cells: int, random: np.random.Generator) -> list[Array]:
    """Batches of about so many cells, in random order. The pieces in one are alike in length, to spare padding."""
    among = random.permutation(among)
    among = among[np.argsort(pieces.lengths[among], kind="stable")]
    batches = grouped(among, pieces.lengths[among], cells)
    return [batches[place] for place in random.permutation(len(batches))]


def train_corrector(pieces: Pieces, heads: int, seed: int, updates: int | None) -> CorrectorNetwork:
    watched = pieces.buyers % WATCHED == 0
    # With hardly any buyers, all must serve both ends.
    learning, watching = (
        (np.flatnonzero(~watched), np.flatnonzero(watched))
        if watched.any() and not watched.all()
        else (np.arange(len(watched)),) * 2
    )
    with _reproducible(seed) as random:
        network, averaged = (Corrector(pieces.width, heads).to(DEVICE) for _ in range(2))
        optimiser, checks = (
            torch.optim.Adam(network.parameters(), RATE, foreach=True),
            _buckets(pieces, watching, 4 * BATCH_CELLS, random),
        )
        best, lowest, setbacks, done = averaged.exported(), np.inf, 0, 0
        for _ in range(MOST_EPOCHS):
            for batch in _buckets(pieces, learning, BATCH_CELLS, random)[: (updates or MOST_UPDATES) - done]:
                penalty = HEAD_PENALTY * network.own.square().sum()
                _step(optimiser, _loss(network, pieces, batch) / BATCH_CELLS + penalty, clip=1)
                done += 1
                for mean, weights in zip(averaged.parameters(), network.parameters(), strict=True):
                    mean.detach().lerp_(weights.detach(), max(1 - AVERAGING, 5 / (done + 4)))
            with torch.no_grad():
                loss = sum(float(_loss(averaged, pieces, batch)) for batch in checks)
            setbacks = 0 if loss < lowest * (1 - 2e-4) else setbacks + 1
            if loss < lowest:
                best, lowest = averaged.exported(), loss
            if setbacks == PATIENCE or done == (updates or MOST_UPDATES):
                break
    return best
