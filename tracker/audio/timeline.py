"""Lays the audio tracks of a file side by side, each piece at the time that the file gives it."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from tracker.units import RATE, Floats

BLOCK_SAMPLES = 1 << 16
MOST_LAG_SAMPLES = 20 * RATE  # a track that is further behind the others is taken to be silent


class Timeline:
    """Gives (samples, channels of all tracks) blocks, with silence where a track has no audio."""

    def __init__(self, channels: Sequence[int]) -> None:
        """`channels` has the number for each track."""
        self._columns = [slice(*span) for span in pairwise(accumulate(channels, initial=0))]
        self._waiting: list[deque[tuple[int, Floats]]] = [deque() for _ in channels]
        self._ends = [0] * len(channels)
        self._given = 0

    def add(self, track: int, start: int, samples: Floats) -> Iterator[Floats]:
        """Takes (samples, channels) at 16 kHz. A piece whose place is taken follows on instead."""
        start = max(start, self._ends[track], self._given)
        self._waiting[track].append((start, samples))
        self._ends[track] = start + len(samples)
        return self._until(max(min(self._ends), max(self._ends) - MOST_LAG_SAMPLES))

    def finish(self) -> Iterator[Floats]:
        return self._until(max(self._ends))

    def _until(self, end: int) -> Iterator[Floats]:
        while (first := self._given) < end:
            self._given = last = min(end, first + BLOCK_SAMPLES)
            block = np.zeros((last - first, self._columns[-1].stop), np.float32)
            for columns, waiting in zip(self._columns, self._waiting, strict=True):
                while waiting and waiting[0][0] < last:
                    start, samples = waiting.popleft()
                    block[start - first :][: len(samples), columns] = samples[: last - start]
                    if start + len(samples) > last:
                        waiting.appendleft((last, samples[last - start :]))
            yield block
