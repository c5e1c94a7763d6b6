"""The `diarizer` section of a manifest."""

from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, model_validator

from tracker.diarization.features import SAME_NAMES, TALKER_NAMES
from tracker.scoring.perceptron import Perceptron


class DiarizerConfig(BaseModel, extra="forbid", frozen=True):
    """Odds are natural log-odds."""

    hop_extractor: str  # the quick one, which embeds every hop
    check_odds: float  # of the talker, below which the whole engine checks the newest hops
    sure_odds: float  # of one speaker, below which a segment is embedded again as it grows
    change_odds: float  # by which another cluster must lead the present one
    new_odds: float  # of the likeliest talker, below which the voice may be a new one
    named_odds: float  # of a member, for a decision to carry their name
    doubted_odds: float  # of the talker, below which they count against the name
    join_odds: float  # of one speaker, for a segment to join a cluster
    merge_odds: float  # the same for two clusters
    split_odds: float  # below these, two parts of a cluster are two speakers
    agreement_weight: float  # of whether two clusters match the same enrolment, in those three
    segment_hops: int  # at most
    young_s: float  # with less speech in its cluster, a segment is embedded again as it grows
    known_s: float  # with more, only `known_hops` of it are embedded
    known_hops: int
    new_stranger_s: float  # of speech, before a cluster gets a label
    talker: dict[str, Any]  # a perceptron: whether a cluster's speaker is talking now
    same: dict[str, Any]  # another: whether two clusters are one speaker

    @cached_property
    def talker_odds(self) -> Perceptron:
        return Perceptron.of(self.talker, TALKER_NAMES)

    @cached_property
    def same_odds(self) -> Perceptron:
        return Perceptron.of(self.same, SAME_NAMES)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        _ = self.talker_odds, self.same_odds
        return self
