"""Copies of every event, for watchers who must never hold up a stream."""

import asyncio
import json
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from tracker.errors import TrackerError
from tracker.messages import Notice
from tracker.server import metrics

BACKLOG = 4096  # events a watcher may lag by; beyond that its oldest are dropped


def _with_origin(text: str, stream_id: str, name: str | None) -> str:
    """Adds to the JSON, which is quicker than making it again."""
    identity = "" if text.startswith('{"type":"ready"') else f',"stream_id":"{stream_id}"'
    return f'{text[:-1]}{identity},"stream_name":{json.dumps(name)}}}'


class Watcher:
    def __init__(self, stream: str | None, frames: bool) -> None:
        self.stream, self.frames = stream or None, frames
        self._waiting: deque[str] = deque(maxlen=BACKLOG)
        self._dropped, self._woken = 0, asyncio.Event()

    def wants(self, stream_id: str, name: str | None, frames: bool) -> bool:
        """An event without a stream is for everyone."""
        chosen = not stream_id or not self.stream or self.stream in (stream_id, name)
        return chosen and (self.frames or not frames)

    def offer(self, text: str) -> None:
        if len(self._waiting) == BACKLOG:
            self._dropped += 1
            metrics.DROPPED_EVENTS.inc()
        self._waiting.append(text)
        self._woken.set()

    def __len__(self) -> int:
        return len(self._waiting)

    async def next(self) -> str:
        while not self._waiting:
            self._woken.clear()
            await self._woken.wait()
        if self._dropped:
            detail, self._dropped = f"{self._dropped} events were dropped. Read faster.", 0
            return Notice(type="warning", code="events_dropped", detail=detail).model_dump_json()
        return self._waiting.popleft()


class Broadcast:
    def __init__(self, most: int) -> None:
        self._most = most
        self._watchers: set[Watcher] = set()
        # For a node among others:
        self.on_change: Callable[[bool], None] = lambda watching: None
        self.wanted_elsewhere: Collection[str | None] = ()

    def delivered(self) -> bool:
        return not any(map(len, self._watchers))

    def frame_wishes(self) -> list[str | None]:
        """The streams, by id or name, whose frames are wanted here. None is all."""
        return list({watcher.stream for watcher in self._watchers if watcher.frames})

    def wants_frames(self, stream_id: str, name: str | None) -> bool:
        wishes = *self.frame_wishes(), *self.wanted_elsewhere
        return any(wish in (None, stream_id, name) for wish in wishes)

    def publish(
        self, text: str, stream_id: str = "", name: str | None = None, frames: bool = False
    ) -> None:
        """`text` is an event as JSON."""
        audience = [watcher for watcher in self._watchers if watcher.wants(stream_id, name, frames)]
        if audience and stream_id:
            text = _with_origin(text, stream_id, name)
        for watcher in audience:
            watcher.offer(text)

    @contextmanager
    def watching(self, stream: str | None = None, frames: bool = False) -> Iterator[Watcher]:
        if len(self._watchers) >= self._most:
            raise TrackerError("busy", f"{self._most} are watching, which is the limit.")
        self._watchers.add(watcher := Watcher(stream, frames))
        self._changed()
        try:
            yield watcher
        finally:
            self._watchers.remove(watcher)
            self._changed()

    def _changed(self) -> None:
        metrics.WATCHERS.set(len(self._watchers))
        self.on_change(bool(self._watchers))
