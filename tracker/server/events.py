"""`/v1/events`: copies of everything, for watchers who must never hold up a stream."""

import asyncio
import json
from collections import deque
from contextlib import suppress

from fastapi import WebSocket, WebSocketDisconnect

from tracker.messages import Message, Notice

BACKLOG = 4096  # events a watcher may lag by; beyond that its oldest are dropped


class Watcher:
    def __init__(self, stream: str | None) -> None:
        self.stream = stream
        self._waiting: deque[str] = deque(maxlen=BACKLOG)
        self._dropped, self._woken = 0, asyncio.Event()

    def offer(self, text: str) -> None:
        self._dropped += len(self._waiting) == BACKLOG
        self._waiting.append(text)
        self._woken.set()

    async def next(self) -> str:
        while not self._waiting:
            self._woken.clear()
            await self._woken.wait()
        if self._dropped:
            detail, self._dropped = f"{self._dropped} events were dropped. Read faster.", 0
            return Notice(type="warning", code="events_dropped", detail=detail).model_dump_json()
        return self._waiting.popleft()


class Broadcast:
    def __init__(self) -> None:
        self._watchers: set[Watcher] = set()

    def publish(self, event: Message, stream_id: str = "", name: str | None = None) -> None:
        """An event without a stream goes to every watcher."""
        audience = [
            w
            for w in self._watchers
            if not stream_id or w.stream in (None, stream_id) or w.stream == name
        ]
        if audience:
            origin = {"stream_id": stream_id, "stream_name": name} if stream_id else {}
            text = json.dumps(event.model_dump() | origin)
            for watcher in audience:
                watcher.offer(text)

    async def serve(self, link: WebSocket, stream: str | None = None) -> None:
        async def forward() -> None:
            with suppress(WebSocketDisconnect, RuntimeError):
                while True:
                    await link.send_text(await watcher.next())

        await link.accept()
        self._watchers.add(watcher := Watcher(stream))
        sender = asyncio.create_task(forward())
        try:
            while (await link.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            self._watchers.remove(watcher)
            sender.cancel()
