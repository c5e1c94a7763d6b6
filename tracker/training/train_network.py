"""Fits our own small speaker network."""

from collections.abc import Sequence

import torch
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn import functional

from tracker.embedding.graph import Graph
from tracker.embedding.network import NetworkParts
from tracker.embedding.neural import LEVEL
from tracker.machine import cores
from tracker.training.convolutions import Convolutions, Layer, descend, gain_and_offset, values
from tracker.training.corpus import Corpus
from tracker.training.crops import Crops

LAYERS = (
    Layer(16, (5, 5), (2, 2)),
    Layer(24, (3, 3), (1, 2)),
    Layer(32, (3, 3), (1, 2)),
    Layer(192, (1, 10)),
    Layer(192, (3, 1)),
    Layer(192, (3, 1)),
    Layer(384, (1, 1)),
)
SIZE, VARIANCE_FLOOR = 192, 1e-4
BATCH, RATE, DECAY = 384, 0.012, 0.1
MARGIN, SCALE = 0.1, 30


class Learner:
    """Convolutions, and a projection of their mean and deviation over time."""

    def __init__(self, device: str, layers: Sequence[Layer] = LAYERS, size: int = SIZE) -> None:
        self._convolutions = Convolutions(layers)
        width = 2 * self._convolutions.channels
        self._top = nn.BatchNorm1d(width), nn.Linear(width, size), nn.BatchNorm1d(size)
        self.modules = nn.ModuleList([*self._convolutions.modules, *self._top]).to(device)

    def embed(self, logs: Tensor) -> Tensor:
        frames = self._convolutions(logs - LEVEL)
        mean = frames.mean(dim=1)  # torch.var_mean would take a tenth of all the time
        variance = (frames - mean[:, None]).square().sum(dim=1) / (frames.shape[1] - 1)
        x = torch.cat([mean, (variance + VARIANCE_FLOOR).sqrt()], dim=1)
        for layer in self._top:
            x = layer(x)
        return x

    def parts(self) -> NetworkParts:
        """For the runtime, with the batch norms folded away."""
        x = self._convolutions.draw(graph := Graph())
        first, linear, last = self._top
        (gain, offset), (last_gain, last_offset) = gain_and_offset(first), gain_and_offset(last)
        matrix = values(linear.weight).T * last_gain
        bias = offset @ matrix + values(linear.bias) * last_gain + last_offset
        return NetworkParts(
            graph.model([graph.finish(x)]), gain[:, None] * matrix, bias, VARIANCE_FLOOR
        )


def train_network(corpus: Corpus, updates: int, progress: Progress) -> NetworkParts:
    """By softmax over the speakers, with an additive margin. A GPU only makes it quicker."""
    torch.manual_seed(0)
    torch.set_num_threads(cores())  # the command keeps BLAS to one, and torch would follow
    device = "cuda" if torch.cuda.is_available() else "cpu"
    crops, learner = Crops(corpus, device, progress), Learner(device)
    speakers = nn.Parameter(0.05 * torch.randn(crops.speakers, SIZE, device=device))
    optimiser = torch.optim.AdamW(
        [*learner.modules.parameters(), speakers], betas=(0.9, 0.98), weight_decay=DECAY, fused=True
    )
    for update in progress.track(range(1, updates + 1), description="Fitting the small network"):
        done = update / updates
        logs, who = crops.draw(BATCH)
        cosines = functional.normalize(learner.embed(logs)) @ functional.normalize(speakers).T
        margins = torch.zeros_like(cosines).scatter_(1, who[:, None], MARGIN * min(1, 3 * done))
        descend(optimiser, functional.cross_entropy(SCALE * (cosines - margins), who), RATE, done)
    return learner.parts()
