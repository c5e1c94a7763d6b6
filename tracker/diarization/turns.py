"""Turns: stretches of one voice, held back for a moment so that later audio can correct them."""

from dataclasses import dataclass
from itertools import pairwise

from tracker.frontend.tagger import PAD_FRAMES
from tracker.units import FRAME_RATE, HOP_FRAMES

SETTLE_FRAMES = 5 * FRAME_RATE // 2
LONGEST_PAUSE = 3 * FRAME_RATE // 2
LONGEST_TURN = 30 * FRAME_RATE
SHORTEST_TURN = FRAME_RATE // 10

NEVER = 1 << 62

Who = int | None  # a cluster's id, or speech that was not embedded


@dataclass(slots=True)
class Span:
    start: int  # frames
    end: int
    who: Who


def _widened(spans: list[Span], free: int) -> list[Span]:
    """Voice activity misses the weak sounds at the ends of words. None reaches back past `free`."""
    limits = [*(span.start for span in spans[1:]), NEVER]
    for span, limit in zip(spans, limits, strict=False):
        if span.end - span.start >= SHORTEST_TURN:
            span.start = max(free, span.start - PAD_FRAMES)
            span.end = min(limit, span.end + PAD_FRAMES)
        free = span.end
    return spans


class Turns:
    def __init__(self) -> None:
        self._speech: list[tuple[int, int]] = []  # not yet sent
        self._changes: list[tuple[int, Who]] = [(0, None)]
        self._sent = 0  # up to this frame

    def add_speech(self, start: int, end: int) -> None:
        if self._speech and self._speech[-1][1] == start:
            start = self._speech.pop()[0]
        self._speech.append((start, end))

    def attribute(self, since: int, who: Who, now: int) -> None:
        """The speech from `since` on is theirs, whatever was thought before."""
        horizon = now - SETTLE_FRAMES  # a new boundary further back would end a turn too late
        for (_, end), (start, _) in pairwise(self._speech):
            if end < horizon - HOP_FRAMES and horizon <= start:
                horizon = start + 1  # so would one in a pause that began that far back
        changes = [change for change in self._changes if change[0] < max(since, horizon)]
        if changes and since < horizon:
            since = changes.pop()[0] if changes[-1][0] >= since else horizon
        self._changes = changes if changes and changes[-1][1] == who else [*changes, (since, who)]

    def sole_voice(self, start: int, end: int) -> Who:
        """Whose some unsent frames are, unless the voice changes within them."""
        frame, who = next((c for c in reversed(self._changes) if c[0] < end), (end, None))
        return who if frame <= start else None

    def awaits(self, who: Who) -> bool:
        """Whether a turn of theirs may still be sent."""
        return any(who == other for _, other in self._changes)

    def settled(self, now: float) -> list[Span]:
        done, horizon = [], now - SETTLE_FRAMES
        for span in _widened(self._spans(), self._sent):
            while span.start + LONGEST_TURN < span.end and span.start + LONGEST_TURN <= horizon:
                done.append(Span(span.start, span.start + LONGEST_TURN, span.who))
                span.start += LONGEST_TURN
            if span.end <= horizon:
                done.append(span)
        if done:
            self._sent = sent = done[-1].end
            self._speech = [(max(start, sent), end) for start, end in self._speech if end > sent]
            past = sum(frame <= sent for frame, _ in self._changes)
            self._changes = self._changes[max(0, past - 1) :]
        return [span for span in done if span.end - span.start >= SHORTEST_TURN]

    def _spans(self) -> list[Span]:
        spans: list[Span] = []
        bounds = [0, *(frame for frame, _ in self._changes[1:]), NEVER]
        for (_, who), since, until in zip(self._changes, bounds, bounds[1:], strict=False):
            joined = False
            for start, end in self._speech:
                if end > since and start < until:
                    if joined and start - spans[-1].end <= LONGEST_PAUSE:
                        spans[-1].end = min(end, until)
                    else:
                        spans.append(Span(max(start, since), min(end, until), who))
                    joined = True
        return spans
