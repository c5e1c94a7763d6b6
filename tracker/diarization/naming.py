"""Weighs what the enrolments say about some speech against what the stream itself has shown.

Speech that resembles a member's cluster is likelier to be theirs. Speech that the stream tells
apart from it is not theirs, however well it matches their enrolment. A name is only ever shown if
some cluster has passed the calibrated threshold for it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tracker.diarization.clusters import MOST_CLUSTERS
from tracker.diarization.features import Stack
from tracker.diarization.online import OnlineDiarizer
from tracker.diarization.segments import Cluster
from tracker.embedding.statistics import Statistics
from tracker.scoring.calibration import least_probability
from tracker.scoring.gallery import LONG_S, SHORTLIST
from tracker.scoring.perceptron import logistic
from tracker.scoring.roster import NO_MATCH, Candidate, Match, Roster

UNLISTED_ODDS = -1.5  # of a speaker who is not on a shortlist, against the last who is
NEGLIGIBLE_ODDS = -5
REMEMBERED_MATCHES = 2 * MOST_CLUSTERS
OVERLAP_ODDS = -2.5  # in simulated talk, a stranger is seldom this like two members

Belief = dict[str | None, float]
"""Chances that add up to 1, by speaker id. None is a stranger."""


def _normalised(weights: Belief) -> Belief:
    whole = sum(weights.values())
    return {who: own / whole for who, own in weights.items()}


def _belief(
    own: Match, known: Iterable[tuple[float, Belief]], taken: Mapping[str, float], enrolled: int
) -> Belief:
    """From a match, and from other clusters with the log-odds that each is the same speaker.

    A voice that is new to the stream is as likely a stranger as a member, but for the chance that
    a member is `taken` by another cluster.
    """
    priors: Belief = defaultdict(float, {who: 1 - taken.get(who, 0) for who in own.odds})
    priors[None] = 1
    for odds, belief in known:
        for who, chance in belief.items():
            priors[who] += 2 * (enrolled if who else 1) * math.exp(odds) * chance
    unlisted = min(own.odds.values(), default=-math.log(enrolled) - UNLISTED_ODDS) + UNLISTED_ODDS
    return _normalised(
        {
            who: prior * math.exp(min(50, own.odds.get(who, unlisted)) if who else 0)
            for who, prior in priors.items()
        }
    )


class Naming:
    """For one stream and one roster."""

    def __init__(self, diarizer: OnlineDiarizer, roster: Roster) -> None:
        self._diarizer, self._clusters, self.roster = diarizer, diarizer.clusters, roster
        self._scored: dict[float, Match] = {}  # by a digest of the statistics, least recent first
        self._latest: dict[int, Match] = {}  # by cluster id
        self._beliefs: dict[int, Belief] = {}
        self._stack: Stack | None = None  # that the beliefs rest on

    def of_cluster(self, cluster: Cluster) -> Match:
        if not self.roster.entries:
            return NO_MATCH
        return self._decided(self._cluster_belief(cluster), cluster, 0)

    def of_talker(self, present: Cluster) -> Match:
        """For the speech of this moment. The open segment's own embedding has half the say."""
        if not self.roster.entries:
            return NO_MATCH
        both = self._cluster_belief(present), self._open_belief(present)
        belief = {who: sum(one.get(who, 0) for one in both) / 2 for who in both[0] | both[1]}
        config, odds = self._diarizer.config, self._diarizer.odds
        if odds < config.doubted_odds:
            belief = {who: chance * float(logistic(odds)) for who, chance in belief.items()}
        latest = present.segments[-1].statistics if present.segments[1:] else None
        return self._decided(belief, present, config.named_odds, self._match(latest))

    def agreement(self, one: Cluster, others: Sequence[Cluster]) -> list[float]:
        """Log-odds that `one` and each other are the same speaker, by the enrolments alone.

        They are never positive, or a stranger who resembles a member would be merged with them.
        With one enrolled they are 0, since a poor match may say more of noise than of the voice.
        """
        if (enrolled := len(self.roster.entries)) < 2:
            return [0] * len(others)
        own, *theirs = (
            _belief(self._match(cluster.statistics), [], {}, enrolled) if cluster.statistics else {}
            for cluster in (one, *others)
        )
        ratios = (
            sum(2 * (enrolled if who else 1) * p * other.get(who, 0) for who, p in own.items())
            if own and other
            else 1
            for other in theirs
        )
        return [math.log(min(1, ratio + 0.01)) for ratio in ratios]

    def is_overlap(self, cluster: Cluster) -> bool:
        """Whether it is so like two members' clusters that it is likely both of them at once."""
        named = {
            who: other
            for other in self._clusters.by_id.values()
            if (who := self._own_match(other).speaker_id) and other is not cluster
        }
        if len(named) < 2:
            return False
        odds = self._clusters.same_odds(cluster, Stack([*named.values()]))
        return bool(sorted(odds)[-2] > OVERLAP_ODDS)

    def _open_belief(self, cluster: Cluster) -> Belief:
        statistics, by_id = cluster.segments[-1].statistics, self._clusters.by_id
        if not statistics or len(cluster.segments) == 1:
            return self._cluster_belief(cluster)
        known = [
            (odds, self._cluster_belief(by_id[key]))
            for key, odds in self._diarizer.segment_odds.items()
            if odds > NEGLIGIBLE_ODDS and key in by_id
        ]
        own = self._match(statistics)
        return _belief(own, known, self._taken(own, by_id.values()), len(self.roster.entries))

    def _cluster_belief(self, cluster: Cluster) -> Belief:
        if self._stack is not self._clusters.stack:
            self._stack, self._beliefs = self._clusters.stack, {}
            self._latest = {k: own for k, own in self._latest.items() if k in self._clusters.by_id}
        if cluster.id not in self._beliefs:
            own, enrolled, known = self._own_match(cluster), len(self.roster.entries), []
            if others := [one for one in self._clusters.by_id.values() if one is not cluster]:
                same = self._clusters.same_odds(cluster, Stack(others)).tolist()
                known = [
                    (min(odds, 0), _belief(self._own_match(one), [], {}, enrolled))
                    for odds, one in zip(same, others, strict=True)
                ]
            self._beliefs[cluster.id] = _belief(own, known, self._taken(own, others), enrolled)
        return self._beliefs[cluster.id]

    def _taken(self, own: Match, others: Iterable[Cluster]) -> dict[str, float]:
        """The chance that each speaker is one of the others, if its claim is the better one."""
        claims = (
            (match.candidates[0].probability, who)
            for match in map(self._own_match, others)
            if (who := match.speaker_id) and match.odds[who] > own.odds.get(who, -math.inf)
        )
        return {who: chance for chance, who in sorted(claims)}

    def _decided(self, belief: Belief, cluster: Cluster, caution: float, *more: Match) -> Match:
        """`caution` is in log-odds, beyond what the roster's false-accept rate asks for."""
        own, names = self._own_match(cluster), self.roster.names
        ranked = sorted(filter(None, belief), key=lambda who: -belief[who])[:SHORTLIST]
        matches = [own, *more, *map(self._own_match, self._clusters.by_id.values())]
        agreeing = [match for match in matches if [*match.odds][:1] == ranked[:1]]
        if not ranked or not agreeing:
            return replace(own, accepted=False)
        evidence = max(agreeing, key=lambda match: match.accepted)
        least = least_probability(self.roster.false_accepts * math.exp(-caution))
        return replace(
            evidence,
            candidates=[Candidate(who, names[who], round(belief[who], 4)) for who in ranked],
            accepted=evidence.accepted and belief[ranked[0]] >= least,
        )

    def _own_match(self, cluster: Cluster) -> Match:
        """With hysteresis, so that a score near the threshold does not flicker."""
        match = self._match(cluster.statistics).after(self._latest.get(cluster.id, NO_MATCH))
        self._latest[cluster.id] = match
        return match

    def _match(self, statistics: Statistics | None) -> Match:
        if not statistics:
            return NO_MATCH
        key = float(statistics.sums[0]) + statistics.seconds
        match = self._scored.pop(key, None)
        self._scored[key] = match or self.roster.match(
            statistics * min(1, LONG_S / statistics.seconds)
        )
        if len(self._scored) > REMEMBERED_MATCHES:
            del self._scored[next(iter(self._scored))]
        return self._scored[key]
