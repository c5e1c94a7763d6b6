"""Clusters of one stream's speech, and the odds that two of them are one speaker.

Speech from one stream shares a room, a microphone and a mood, so it is far easier to match to
other speech from that stream than to an enrolment. A cluster is therefore named as a whole.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from tracker.embedding.statistics import Statistics
from tracker.scoring.roster import Match, Roster
from tracker.units import Floats

MOST_CLUSTERS = 16  # the one that has been silent longest is forgotten


@dataclass(frozen=True, slots=True)
class Cluster:
    id: int  # the frame at which it began
    group: int  # shared with clusters that are similar enough for one label, but not to merge
    statistics: Statistics
    embedding: Floats
    match: Match


@dataclass(frozen=True)
class Clustering:
    """The constants, from an engine's manifest. Odds are natural log-odds."""

    memory_s: float  # of speech for each cluster; older speech fades
    half_reliable_s: float  # an embedding of this much speech is half speaker and half chance
    same_speaker_cosine: float  # between endless recordings, where same and other are as likely
    odds_per_cosine: float
    agreement_weight: float  # of whether two clusters resemble the same enrolment
    same_stranger_odds: float  # few strangers share a stream, so weaker evidence gives one label
    new_stranger_s: float  # of speech, before a cluster like no other gets a label

    def cluster(self, start: int, statistics: Statistics, roster: Roster) -> Cluster:
        """Embeds and scores the statistics, as a cluster that began at frame `start`."""
        if statistics.seconds > self.memory_s:
            statistics *= self.memory_s / statistics.seconds
        embedding = roster.engine.embedding(statistics.sums)
        return Cluster(start, start, statistics, embedding, roster.match(statistics, embedding))

    def odds(self, one: Cluster, other: Cluster, roster: Roster) -> float:
        """The log likelihood ratio of one speaker against two."""
        reliability = math.sqrt(self._reliability(one) * self._reliability(other))
        margin = float(one.embedding @ other.embedding) - self.same_speaker_cosine * reliability
        agreement = _agreement(one.match, other.match, len(roster.entries))
        return self.odds_per_cosine * reliability * margin + self.agreement_weight * math.log(
            agreement
        )

    def nearest(
        self, one: Cluster, among: Iterable[Cluster], roster: Roster, threshold: float = 0
    ) -> tuple[float, Cluster | None]:
        """The likeliest cluster with its odds, or None with the threshold if none exceeds it."""
        options = [(self.odds(one, other, roster), other) for other in among]
        return max([(threshold, None), *options], key=lambda option: option[0])

    def joined(self, one: Cluster, among: Collection[Cluster], roster: Roster) -> Cluster:
        """Merged into the likeliest cluster if that is the same speaker, and given its group."""
        _, known = self.nearest(one, among, roster)
        if not known:
            return self.grouped(one, among, roster)
        merged = self.cluster(known.id, known.statistics + one.statistics, roster)
        if any(known is longest for longest in _longest_of_groups(among)):
            return replace(merged, group=known.group)
        return self.grouped(replace(merged, group=one.id), among, roster)

    def grouped(self, one: Cluster, among: Iterable[Cluster], roster: Roster) -> Cluster:
        """If it has no name, in the likeliest group. Each is judged by its longest cluster."""
        if one.match.accepted:
            return one
        _, like = self.nearest(one, _longest_of_groups(among), roster, self.same_stranger_odds)
        return replace(one, group=like.group) if like else one

    def _reliability(self, cluster: Cluster) -> float:
        return cluster.statistics.seconds / (cluster.statistics.seconds + self.half_reliable_s)


def _longest_of_groups(clusters: Iterable[Cluster]) -> Iterable[Cluster]:
    by_length = sorted(clusters, key=lambda cluster: cluster.statistics.seconds)
    return {one.group: one for one in by_length if not one.match.accepted}.values()


def remembered(clusters: dict[int, Cluster], latest: Cluster) -> dict[int, Cluster]:
    """A copy with the latest cluster in it. Clusters are by id, least recent first."""
    others = [(key, cluster) for key, cluster in clusters.items() if key != latest.id]
    return dict([*others, (latest.id, latest)][-MOST_CLUSTERS:])


def _agreement(one: Match, other: Match, enrolled: int) -> float:
    """The chance that both are the same member or both strangers, over that of a coincidence."""
    first, second = ({c.speaker_id: c.probability for c in m.candidates} for m in (one, other))
    members = sum(chance * second.get(key, 0) for key, chance in first.items())
    strangers = (1 - sum(first.values())) * (1 - sum(second.values()))
    return 0.01 + 2 * enrolled * members + 2 * strangers if enrolled else 1
