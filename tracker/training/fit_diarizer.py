"""Fits the diarizer's perceptrons to the very questions that it asks in simulated conversations.

Those depend on its earlier answers, so it is run and fitted in turn, as in DAgger (Ross, Gordon and
Bagnell, 2011).
"""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from tracker.diarization.clusters import Clusters
from tracker.diarization.config import DiarizerConfig
from tracker.diarization.features import SAME_NAMES, TALKER_NAMES, Stack, same_features
from tracker.diarization.online import OnlineDiarizer
from tracker.diarization.segments import Cluster
from tracker.training.replay import Replay
from tracker.units import Doubles

HIDDEN, EPOCHS, BATCH, DECAY = 24, 25, 256, 0.1
TIMID_ODDS = 2
NAMES = {"talker": TALKER_NAMES, "same": SAME_NAMES}

Examples = dict[str, list[Doubles]]
"""For each perceptron, rows of features with the right answer in a last column."""


def _speaker(replay: Replay, cluster: Cluster) -> int:
    """Who talks most in it."""
    frames = sum(replay.talking[:, one.start : one.end].sum(axis=1) for one in cluster.segments)
    return int(np.argmax(frames))


class _NotedClusters(Clusters):
    def __init__(self, config: DiarizerConfig, replay: Replay, rows: list[Doubles]) -> None:
        super().__init__(config)
        self._replay, self._rows = replay, rows

    def same_odds(self, one: Cluster, others: Stack, tracked: int | None = None) -> Doubles:
        own, *theirs = (_speaker(self._replay, cluster) for cluster in (one, *others.clusters))
        features = same_features(one, others, tracked)
        self._rows.append(np.column_stack([features, np.equal(theirs, own)]))
        return self._config.same_odds(features)


class _NotedDiarizer(OnlineDiarizer):
    """Notes each question that it asks, with the right answer."""

    def __init__(self, config: DiarizerConfig, replay: Replay, examples: Examples) -> None:
        super().__init__(replay.engine, config)
        self.clusters = _NotedClusters(config, replay, examples["same"])
        self._replay, self._rows = replay, examples["talker"]

    def _judged(self, features: Doubles) -> Doubles:
        hop = self._history[0]
        talking = self._replay.talking[:, hop.start : hop.end].mean(axis=1)
        if talking.max() > 0.5:
            speakers = [_speaker(self._replay, one) for one in self.clusters.stack.clusters]
            self._rows.append(np.column_stack([features, talking[speakers] >= 0.5]))
        return super()._judged(features)


def examples_from(config: DiarizerConfig, replays: Iterable[Replay]) -> Examples:
    """Now and then it is slow to merge, so that it meets several clusters of one person too."""
    examples: Examples = defaultdict(list)
    timid = config.model_copy(update={"join_odds": TIMID_ODDS, "merge_odds": 2 * TIMID_ODDS})
    for own, replay in zip(cycle([config, config, config, config, timid]), replays):
        diarizer = _NotedDiarizer(own, replay, examples)
        for activity, hop in replay.hops:
            diarizer.step(hop, activity.end)
    return examples


def fit_perceptron(rows: Doubles, names: Sequence[str], seed: int) -> dict[str, Any]:
    """What `Perceptron.of` reads. The last column of `rows` is 1 or 0."""
    mean, deviation = rows[:, :-1].mean(axis=0), rows[:, :-1].std(axis=0) + 0.01
    model = MLPClassifier(
        (HIDDEN,), alpha=DECAY, batch_size=min(BATCH, len(rows)), learning_rate_init=0.003,
        max_iter=EPOCHS, warm_start=True, random_state=seed,
    )  # fmt: skip
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        inputs = ((rows[:, :-1] - mean) / deviation).astype(np.float32)
        model.fit(inputs, rows[:, -1] > 0)
        model.set_params(batch_size=min(16 * BATCH, len(rows))).fit(inputs, rows[:, -1] > 0)
    (first, second), (biases, bias) = model.coefs_, model.intercepts_
    weights = first.astype(float) / deviation[:, None]
    return {
        "weights": dict(zip(names, weights.round(4).tolist(), strict=True)),
        "biases": (biases - mean @ weights).round(4).tolist(),
        "output": second[:, 0].astype(float).round(4).tolist(),
        "output_bias": round(float(bias[0]), 4),
    }


def refitted(config: DiarizerConfig, rounds: Sequence[Examples], seed: int) -> DiarizerConfig:
    """With perceptrons fitted to the examples of these rounds."""
    fitted = {
        kind: fit_perceptron(np.concatenate([r for own in rounds for r in own[kind]]), names, seed)
        for kind, names in NAMES.items()
    }
    return DiarizerConfig.model_validate(config.model_dump() | fitted)
