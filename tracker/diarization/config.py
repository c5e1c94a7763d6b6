"""The `diarizer` section of a manifest: which diarizer, and its constants."""

from typing import Self

from pydantic import BaseModel, model_validator

from tracker.diarization.clusters import Clustering
from tracker.diarization.online import OnlineConstants, OnlineDiarizer
from tracker.diarization.segments import Diarizer
from tracker.diarization.sliding import SlidingConstants, SlidingDiarizer


class DiarizerConfig(BaseModel, extra="forbid", frozen=True):
    clustering: Clustering
    online: OnlineConstants | None = None
    sliding: SlidingConstants | None = None

    @model_validator(mode="after")
    def _one_of_two(self) -> Self:
        if (self.online is None) == (self.sliding is None):
            raise ValueError("give either online or sliding")
        return self

    def new(self) -> Diarizer:
        """For one stream."""
        if self.online:
            return OnlineDiarizer(self.clustering, self.online)
        assert self.sliding
        return SlidingDiarizer(self.clustering, self.sliding)
