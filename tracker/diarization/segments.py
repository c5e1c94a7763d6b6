"""Segments, which join the stages: a diarizer gives them, and decisions and turns follow."""

from dataclasses import dataclass
from typing import Protocol

from tracker.diarization.clusters import Cluster
from tracker.embedding.statistics import Statistics
from tracker.frontend.window import Window
from tracker.scoring.roster import Roster


@dataclass(frozen=True, slots=True)
class Segment:
    """A span of one voice, in frames from the stream's start."""

    start: int
    end: int
    statistics: Statistics | None  # none if it was not embedded
    cluster: Cluster | None


class Diarizer(Protocol):
    def step(self, window: Window, roster: Roster, sparing: bool) -> Segment | None:
        """Takes each hop that has speech. Gives the current segment, or None if nothing is new.

        A segment replaces whatever was said before about its span. `sparing` asks for less work.
        """
