"""Writes turns to the history in batches, off the streams' way, and forgets the old ones."""

import asyncio
import logging
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from tracker.errors import TrackerError
from tracker.messages import PastTurn
from tracker.store.history import History

FLUSH_S, FORGET_S = 1, 600
BACKLOG = 100_000  # turns that wait while the database is away; beyond these the oldest are lost

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, history: History, days: float) -> None:
        self.history, self.days = history, days
        self._waiting: deque[PastTurn] = deque(maxlen=BACKLOG)
        self._writing = threading.Lock()

    def add(self, turn: PastTurn) -> None:
        if self.days:
            self._waiting.append(turn)

    def flush(self) -> None:
        """Blocks."""
        with self._writing:
            batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
            try:
                if batch:
                    self.history.add(batch)
            except TrackerError:
                self._waiting.extendleft(reversed(batch[len(self._waiting) - BACKLOG :]))
                raise

    def latest(self) -> History:
        """With the turns that were waiting, unless they cannot be written, as on a full disk."""
        with suppress(TrackerError):
            self.flush()
        return self.history

    def give(self, stream_id: str, stranger: str, speaker_id: str) -> None:
        self.flush()
        self.history.give(stream_id, stranger, speaker_id)

    async def run(self) -> None:
        forget_at = 0.0
        while True:
            try:
                if time.monotonic() >= forget_at:
                    oldest = datetime.now(UTC) - timedelta(days=self.days)
                    await asyncio.to_thread(self.history.forget, oldest)
                    forget_at = time.monotonic() + FORGET_S
                if self._waiting:
                    await asyncio.to_thread(self.flush)
            except TrackerError as error:
                log.error("The history could not be written. %s", error.detail)
                await asyncio.sleep(4 * FLUSH_S)
            await asyncio.sleep(FLUSH_S)
