"""What the diarizer's two perceptrons weigh: who is talking now, and who is the same speaker."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tracker.diarization.centroids import consistency, cosines, mean_cosines, weight
from tracker.diarization.hops import SpokenHop
from tracker.diarization.segments import Cluster
from tracker.units import FRAME_RATE, Doubles, Floats

LAGS = 3  # hops that are weighed one by one. Earlier ones are averaged.
HISTORY_HOPS = 7


class Stack:
    """Some clusters' centroids, as matrices."""

    def __init__(self, clusters: Sequence[Cluster]) -> None:
        self.clusters = clusters
        self.hops = np.array([one.hops for one in clusters])
        self.windows = np.array([one.windows for one in clusters])
        self.traits = np.array(
            [
                consistency(self.hops),
                consistency(self.windows),
                1 / np.sqrt(weight(self.hops) + 0.2),
                1 / np.sqrt(weight(self.windows) + 0.2),
                self.windows[:, 1] / (weight(self.windows) ** 2 + 1e-6),
            ]
        )


_TRAITS = ("hops_consistency", "windows_consistency", "brevity", "windows_brevity", "singleness")


def _of_rivals(similarities: Floats | Doubles) -> Doubles:
    """For each column, the highest in any other column."""
    if similarities.shape[1] == 1:
        return np.zeros(similarities.shape)
    second, first = np.sort(similarities)[:, -2:].T[..., None]
    return np.asarray(np.where(similarities == first, second, first), float)


_SIMILARITIES = (
    *(f"hop_{lag}" for lag in range(LAGS)), "earlier_hops", "segment", "check", "check_cosine",
    "segment_odds",
)  # fmt: skip
_BY_LAG = ("seconds", "pause", "to_next", "to_segment")
TALKER_NAMES = (
    *_SIMILARITIES,
    *(f"rival_{name}" for name in _SIMILARITIES),
    *_TRAITS,
    "present", "previous", "alone", "opens_cluster", "segment_brevity", "segment_consistency",
    "check_seconds", "check_freshness",
    *(f"{name}_{lag}" for name in _BY_LAG for lag in range(LAGS)),
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Situation:
    """Where a stream stands, when a hop has come."""

    history: Sequence[SpokenHop]  # the newest first
    segment: Sequence[SpokenHop]  # the open one, in order
    present: Cluster  # that was talking
    previous: int  # the id of the one before
    segment_odds: Mapping[int, float]  # that the segment, when last embedded, was each cluster's
    check: Floats  # the centroid of the whole engine's latest embedding
    check_age: int  # in hops


def talker_features(now: Situation, stack: Stack) -> Doubles:
    """(clusters, `TALKER_NAMES`). The clusters should lack the open segment."""
    history, nothing = now.history, 0 * now.history[0].centroid
    recent = [hop.centroid for hop in history] + [nothing] * (LAGS + 1 - len(history))
    opening = sum((hop.centroid for hop in now.segment[:-LAGS]), nothing)
    hops = np.array([*recent[:LAGS], sum(recent[LAGS:]), opening])
    ids = [one.id for one in stack.clusters]
    similarities = np.concatenate(
        [
            mean_cosines(hops, stack.hops),
            *(way(now.check[None], stack.windows) for way in (mean_cosines, cosines)),
            [[now.segment_odds.get(one, 0) for one in ids]],
        ]
    )
    roles = [[one == role for one in ids] for role in (now.present.id, now.previous)]
    pauses = [math.log1p(10 * min(3, hop.pause / FRAME_RATE)) for hop in history[:LAGS]]
    among_hops = mean_cosines(hops[:LAGS], hops[1:])
    general = [
        len(ids) == 1,
        now.present.segments[0].start == now.segment[0].start,
        1 / len(now.segment),
        consistency(opening),
        min(1.5, weight(now.check)),
        0.6**now.check_age,
        *weight(hops[:LAGS]),
        *pauses + [0] * (LAGS - len(pauses)),
        *among_hops.diagonal(),
        *among_hops[:, -1],
    ]
    shared = np.array(general)[:, None].repeat(len(ids), axis=1)
    return np.concatenate([similarities, _of_rivals(similarities), stack.traits, roles, shared]).T


_PAIRED = ("hops_mean", "hops_cosine", "windows_mean", "windows_cosine")
SAME_NAMES = (
    *_PAIRED,
    *(f"baseline_{name}" for name in _PAIRED),
    *(f"{side}_{name}" for side in ("longer", "shorter") for name in _TRAITS),
    "alone", "tracked", "gap",
)  # fmt: skip


def same_features(one: Cluster, others: Stack, tracked: int | None = None) -> Doubles:
    """(others, `SAME_NAMES`). `tracked` is the id of the cluster that `one` was taken for."""
    own = Stack([one])
    similarities = np.concatenate(
        [
            way(mine, theirs)
            for mine, theirs in ((own.hops, others.hops), (own.windows, others.windows))
            for way in (mean_cosines, cosines)
        ]
    )
    longer = one.seconds > weight(others.hops)
    sides = (np.where(side, own.traits, others.traits) for side in (longer, ~longer))
    last = one.segments[-1]
    rest = [
        (
            len(others.clusters) == 1,
            other.id == tracked,
            min(2, max(0, last.start - other.segments[-1].end) / FRAME_RATE),
        )
        for other in others.clusters
    ]
    # The least similar cluster shows what the channel alone gives. The most similar would not do:
    # two clusters of one person would each speak against the other, and soon there would be three.
    baselines = -_of_rivals(-similarities)
    return np.concatenate([similarities, baselines, *sides, np.transpose(rest)]).T
