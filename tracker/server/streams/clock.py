"""When, by the wall clock, a second of a live stream was spoken."""

import time
from collections import deque
from datetime import UTC, datetime

TOLERANCE_S = 1
MOST_SHIFTS = 64
MOST_DRIFT = 1e-3  # by which a sound card's clock may be fast


class WallClock:
    """A sender that pauses, or whose clock is slow, moves the stream's later audio forward.

    It counts in monotonic time, because the wall clock may be set while a stream runs.
    """

    def __init__(self) -> None:
        self._shifts: deque[tuple[float, float]] = deque(maxlen=MOST_SHIFTS)
        self._first: tuple[float, float] | None = None  # when audio first came, and how much
        self._received_s = 0.0

    def note(self, received_s: float, now: float) -> None:
        """By the monotonic time `now`, this many seconds of audio had come."""
        began, first_s = self._first = self._first or (now, received_s)
        zero = max(began - first_s - MOST_DRIFT * (now - began), now - received_s)
        if not self._shifts or abs(zero - self._shifts[-1][1]) > TOLERANCE_S:
            self._shifts.append((self._received_s, zero))
        self._received_s = received_s

    def monotonic(self, second: float) -> float:
        zeros = (zero for since, zero in reversed(self._shifts) if since <= second)
        return next(zeros, self._shifts[0][1]) + second

    def moment(self, second: float) -> datetime:
        return datetime.fromtimestamp(time.time() - time.monotonic() + self.monotonic(second), UTC)
