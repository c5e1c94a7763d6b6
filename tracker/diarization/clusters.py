"""The clusters of one stream. They keep their segments, so they can merge and split again.

Speech from one stream shares a room, a microphone and a mood, so it is far easier to match to
other speech from that stream than to an enrolment. A cluster is therefore named as a whole.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import count, groupby, pairwise

import numpy as np

from tracker.diarization.centroids import cosines, weight
from tracker.diarization.config import DiarizerConfig
from tracker.diarization.features import Stack, same_features
from tracker.diarization.segments import Cluster, Segment
from tracker.diarization.turns import NEVER, Span
from tracker.units import FRAME_RATE, Doubles

MOST_CLUSTERS = 16  # the one that has been silent longest is forgotten
MOST_SEGMENTS = 16  # in a cluster
SCRAP_S, SCRAP_FRAMES = 1.2, 10 * FRAME_RATE  # a cluster this small is forgotten this soon
MOST_ODDS = 6
LEAST_PART_S = 1.5  # of a cluster that splits


def _in_order(segments: Iterable[Segment]) -> tuple[Segment, ...]:
    return tuple(sorted(segments, key=lambda segment: segment.start))


def _bisected(cluster: Cluster) -> tuple[Cluster, Cluster] | None:
    """By the first principal component of its segments' embeddings. The larger part is first."""
    embedded = [one for one in cluster.segments if one.statistics]
    if len(embedded) < 3:
        return None
    hops, windows = np.array([s.hops for s in embedded]), np.array([s.windows for s in embedded])
    shares = weight(windows) / weight(windows).sum()
    centring = np.sqrt(shares)[:, None] * (np.eye(len(shares)) - shares)
    gram = centring @ (cosines(hops, hops) + cosines(windows, windows)) @ centring.T
    side = np.linalg.eigh(gram).eigenvectors[:, -1] > 0
    lesser = side if shares @ side < 0.5 else ~side
    moved = tuple(one for one, flag in zip(embedded, lesser, strict=True) if flag)
    if weight(windows) @ lesser < LEAST_PART_S:
        return None
    kept = tuple(one for one in cluster.segments if one not in moved)
    return Cluster(cluster.id, kept), Cluster(-1, moved)


class Clusters:
    def __init__(self, config: DiarizerConfig) -> None:
        self._config, self._ids = config, count()
        self.by_id: dict[int, Cluster] = {}
        # Further log-odds of one speaker, from whoever knows the enrolments.
        self.agreement: Callable[[Cluster, Sequence[Cluster]], list[float]] | None = None
        self._open_start: int | None = None
        self._stack: Stack | None = None
        self._spans: list[Span] | None = None

    @property
    def stack(self) -> Stack:
        """Without the open segment, but for a cluster that has no other."""
        if not self._stack:
            self._stack = Stack(
                [
                    Cluster(one.id, one.segments[:-1])
                    if one.segments[1:] and one.segments[-1].start == self._open_start
                    else one
                    for one in self.by_id.values()
                ]
            )
        return self._stack

    def owner(self, start: int) -> Cluster:
        """Of the segment that starts there."""
        return next(c for c in self.by_id.values() if any(s.start == start for s in c.segments))

    def spans(self, since: int) -> list[Span]:
        """Runs of one cluster's segments, each until the next, that end after frame `since`."""
        if self._spans is None:
            owned = sorted((s.start, c.id) for c in self.by_id.values() for s in c.segments)
            starts = [next(run) for _, run in groupby(owned, lambda segment: segment[1])]
            self._spans = [Span(a, b, who) for (a, who), (b, _) in pairwise([*starts, (NEVER, 0)])]
        return [span for span in self._spans if span.end > since]

    def same_odds(self, one: Cluster, others: Stack, tracked: int | None = None) -> Doubles:
        """That `one` and each of the others are one speaker."""
        return self._config.same_odds(same_features(one, others, tracked))

    def add(self, segment: Segment, cluster_id: int) -> None:
        """To the cluster with that id, in place of any earlier version of the segment."""
        self.remove(segment.start)
        earlier = self.by_id[cluster_id].segments if cluster_id in self.by_id else ()
        self._put(cluster_id, (*earlier, segment))
        self._open_start = segment.start

    def place(self, segment: Segment, tracked: int | None) -> dict[int, float]:
        """Adds an embedded segment to the likeliest cluster, or else to one of its own.

        Gives its odds with each earlier cluster, by id.
        """
        self.remove(segment.start)
        chosen = next(self._ids) if tracked is None or tracked in self.by_id else tracked
        by_id = {}
        if self.by_id:
            odds = self.same_odds(alone := Cluster(-1, (segment,)), self.stack, tracked)
            by_id = dict(zip(self.by_id, odds.tolist(), strict=True))
            odds = odds + self._agreement(alone, self.stack.clusters)
            if odds.max() > self._config.join_odds:
                chosen = [*by_id][odds.argmax()]
        self.add(segment, chosen)
        return {key: min(MOST_ODDS, max(-MOST_ODDS, odds)) for key, odds in by_id.items()}

    def close(self) -> None:
        """The segment that was added last will not change any more."""
        self._open_start = self._stack = None

    def remove(self, start: int) -> None:
        """The segment that starts there, which must be the latest, if there is one."""
        for cluster in [*self.by_id.values()]:
            if cluster.segments[-1].start == start:
                self._put(cluster.id, cluster.segments[:-1])

    def review(self, cluster: Cluster) -> None:
        """Splits a cluster that turns out to hold two people, or merges it with another."""
        config = self._config
        others = [other for other in self.by_id.values() if other is not cluster]
        if parts := _bisected(cluster):
            kept, moved = parts
            acoustic = self.same_odds(moved, Stack([kept, *others]))[0]
            if acoustic + self._agreement(moved, [kept])[0] < config.split_odds:
                cluster = Cluster(next(self._ids), moved.segments)
                self._put(kept.id, kept.segments)
                self._put(cluster.id, cluster.segments)
        if not others:
            return
        odds = self.same_odds(cluster, Stack(others)) + self._agreement(cluster, others)
        if odds.max() > config.merge_odds:
            shorter, longer = sorted((cluster, others[odds.argmax()]), key=lambda one: one.seconds)
            self._put(shorter.id, ())
            self._put(longer.id, _in_order((*shorter.segments, *longer.segments)))

    def forget(self, now: int) -> None:
        """Keeps memory bounded."""
        latest_first = sorted(self.by_id.values(), key=lambda one: -one.segments[-1].end)
        for rank, cluster in enumerate(latest_first):
            stale = cluster.seconds < SCRAP_S and cluster.segments[-1].end < now - SCRAP_FRAMES
            if rank >= MOST_CLUSTERS or (stale and rank):
                self._put(cluster.id, ())
            elif len(cluster.segments) > MOST_SEGMENTS:
                older, newer = np.split(np.array(cluster.segments), [-MOST_SEGMENTS // 2])
                longest = sorted(older, key=lambda one: (one.windows[0], one.start))
                self._put(cluster.id, _in_order([*longest[-MOST_SEGMENTS // 2 :], *newer]))

    def _agreement(self, one: Cluster, others: Sequence[Cluster]) -> Doubles:
        found = self.agreement(one, others) if self.agreement else [0] * len(others)
        return np.multiply(self._config.agreement_weight, found, dtype=float)

    def _put(self, cluster_id: int, segments: tuple[Segment, ...]) -> None:
        self._stack = self._spans = None
        if segments:
            self.by_id[cluster_id] = Cluster(cluster_id, segments)
        else:
            del self.by_id[cluster_id]
