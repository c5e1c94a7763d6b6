"""Carries streams' events between nodes, in batches, to those nodes that have watchers."""

import asyncio
import json
import time
from dataclasses import dataclass, field

from tracker.messages import FrameTags, Message, Notice, is_last
from tracker.server.cluster.bus import Bus
from tracker.server.streams.events import Broadcast
from tracker.server.streams.session import Session

BATCH_S, HEARTBEAT_S, LOST_S = 0.05, 1, 5
NODE_LOST = Notice(type="error", code="node_lost", detail="This stream's node has gone silent.")
GAP = Notice(
    type="warning", code="events_dropped", detail="The bus was down, so events were missed."
)


@dataclass
class Peer:
    heard_at: float = 0
    streams: dict[str, str | None] = field(default_factory=dict)  # names, by id


class Relay:
    """A batch is a node's id, and a line for each event: its stream, kind, name and JSON."""

    def __init__(self, node_id: str, bus: Bus, broadcast: Broadcast) -> None:
        self._id, self._bus, self._broadcast = node_id, bus, broadcast
        self._lines: list[str] = []
        self._peers: dict[str, Peer] = {}
        self._wishes: dict[str | None, float] = {}  # for frames, by stream: until when they hold
        bus.listen("frames", self._take_wishes)
        broadcast.on_change = self._watchers_changed
        broadcast.wanted_elsewhere = self._wishes

    def on_event(self, session: Session, event: Message, text: str) -> None:
        kind = "frames" if isinstance(event, FrameTags) else "last" if is_last(event) else ""
        self._lines.append(f"{session.id}\t{kind}\t{session.options.name or ''}\t{text}")

    def after_gap(self) -> None:
        for peer in self._peers.values():
            peer.heard_at = time.monotonic()
        self._broadcast.publish(GAP.model_dump_json())

    async def run(self) -> None:
        beat_at = 0.0
        while True:
            await asyncio.sleep(BATCH_S)
            if (beat := time.monotonic() >= beat_at) or self._lines:
                batch, self._lines = "\n".join([self._id, *self._lines]), []
                await self._bus.publish("events", batch)
            if beat:
                beat_at = time.monotonic() + HEARTBEAT_S
                self._expire()
                if wishes := self._broadcast.frame_wishes():
                    await self._bus.publish("frames", json.dumps(wishes))

    def _watchers_changed(self, watching: bool) -> None:
        self._bus.listen("events", self._take_batch if watching else None)
        if not watching:
            self._peers.clear()

    def _take_wishes(self, text: str) -> None:
        self._wishes.update(dict.fromkeys(json.loads(text), time.monotonic() + LOST_S))

    def _take_batch(self, batch: str) -> None:
        if batch.startswith(self._id):
            return
        node_id, *lines = batch.split("\n")
        peer = self._peers.setdefault(node_id, Peer())
        peer.heard_at = time.monotonic()
        for line in lines:
            stream_id, kind, name, text = line.split("\t")
            peer.streams[stream_id] = name or None
            if kind == "last":
                del peer.streams[stream_id]
            self._broadcast.publish(text, stream_id, name or None, kind == "frames")

    def _expire(self) -> None:
        now = time.monotonic()
        for stream in [stream for stream, until in self._wishes.items() if until < now]:
            del self._wishes[stream]
        for node_id in [key for key, peer in self._peers.items() if now - peer.heard_at > LOST_S]:
            for stream_id, name in self._peers.pop(node_id).streams.items():
                self._broadcast.publish(NODE_LOST.model_dump_json(), stream_id, name)
