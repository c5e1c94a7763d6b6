"""Segments and clusters, which join the stages: a diarizer gives them, and names follow."""

from dataclasses import dataclass
from functools import cached_property

from tracker.embedding.statistics import Statistics, total
from tracker.units import Floats


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    """A few seconds of one voice at most. Places are frames from the stream's start."""

    start: int
    end: int
    hops: Floats  # the centroid of its hops, each embedded alone by the quickest extractor
    windows: Floats  # that of its one embedding by the whole engine, or zeros
    statistics: Statistics | None  # behind that embedding


@dataclass(frozen=True, eq=False)
class Cluster:
    id: int
    segments: tuple[Segment, ...]  # in order

    @cached_property
    def hops(self) -> Floats:
        return sum((one.hops for one in self.segments[1:]), self.segments[0].hops)

    @cached_property
    def windows(self) -> Floats:
        return sum((one.windows for one in self.segments[1:]), self.segments[0].windows)

    @cached_property
    def statistics(self) -> Statistics | None:
        embedded = [one.statistics for one in self.segments if one.statistics]
        return total(embedded) if embedded else None

    @property
    def seconds(self) -> float:
        """Of speech."""
        return float(self.hops[0])
