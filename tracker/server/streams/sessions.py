"""The running streams: admits them, and sends their events to everyone who is owed them."""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress

from tracker.errors import TrackerError
from tracker.machine import cores
from tracker.messages import End, FrameTags, Message, Naming, Ready, Speaker, Stalled, Turn
from tracker.server import metrics
from tracker.server.problems import SHUTTING_DOWN, as_notice
from tracker.server.streams import serial_lock
from tracker.server.streams.events import Broadcast
from tracker.server.streams.recorder import Recorder
from tracker.server.streams.session import Options, Session
from tracker.server.streams.workers import Workers
from tracker.service.api import Tracker
from tracker.settings import Limits
from tracker.units import FRAME_RATE, HOP_FRAMES, RATE, WINDOW_FRAMES

DECIDING_S = 2  # at a shutdown, for the audio that is waiting

Reply = Callable[[str], Awaitable[None]]
Listener = Callable[[Session, Message, str], None]

log = logging.getLogger(__name__)


class SenderGoneError(Exception):
    """Raised by a source, or a reply, whose client has left."""


class Sessions:
    def __init__(
        self, tracker: Tracker, broadcast: Broadcast, recorder: Recorder, limits: Limits
    ) -> None:
        self._tracker, self._broadcast, self._recorder = tracker, broadcast, recorder
        self._limits, self._workers, self._draining = limits, Workers(cores()), False
        tracker.engine.during_slow_call = serial_lock.released
        self.listeners: list[Listener] = []  # they hear every event of the listed streams
        self.running: dict[str, Session] = {}

    async def follow(
        self, options: Options, source: AsyncIterable[bytes], reply: Reply | None = None
    ) -> None:
        """Runs a stream until its source ends. `reply` gets each event as JSON, but for an error.

        However it ends, its last turns are told and recorded.
        """
        session = self._admit(options)
        reader = asyncio.create_task(session.inbox.fill(source))
        failure, gone = None, False
        try:
            await self._run(session, reply)
        except SenderGoneError:
            gone = True
        except Exception as error:
            failure = as_notice(error)
        finally:
            del self.running[session.id]
            metrics.STREAMS.labels(options.mode).dec()
            reader.cancel()
        last = [self._tell(session, event) for event in session.finish()]
        closing = self._tell(session, failure or End())
        ending = failure.code if failure else "client_left" if gone else "stop"
        facts = {"stream_id": session.id, "seconds": session.summary().seconds, "ending": ending}
        log.info("A stream ended.", extra=facts)
        if gone:
            raise SenderGoneError
        if reply:
            await self._reply(reply, last if failure else [*last, closing])
        if failure:
            raise TrackerError(failure.code, failure.detail)

    async def drain(self) -> None:
        """Ends every stream, with as much of its audio decided as there is time for."""
        self._draining = True
        for session in self.running.values():
            session.inbox.close(TrackerError(*SHUTTING_DOWN))
        deadline = time.monotonic() + DECIDING_S
        while self.running and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        for session in self.running.values():
            session.abandon(TrackerError(*SHUTTING_DOWN))
        while self.running or not self._broadcast.delivered():
            await asyncio.sleep(0.02)
        await asyncio.sleep(0.1)  # for the bus and the broker

    def name_stranger(self, stream_id: str, naming: Naming) -> Speaker:
        """Enrols a stranger from what they have just said. Blocks."""
        if not (session := self.running.get(stream_id)):
            raise TrackerError(
                "unknown_stream", "No such stream is running. A stranger's audio ends with it."
            )
        audio = session.speech_of(naming.stranger), RATE
        if naming.name is not None:
            speaker = self._tracker.enroll(naming.name, audio, force=naming.force)
        else:
            speaker = self._tracker.add_samples(str(naming.speaker_id), audio, force=naming.force)
        session.note_name(naming.stranger, speaker.id)
        with suppress(TrackerError):  # they are enrolled, and the caller must hear of that
            self._recorder.give(stream_id, naming.stranger, speaker.id)
        return speaker

    def _admit(self, options: Options) -> Session:
        if self._draining:
            raise TrackerError(*SHUTTING_DOWN)
        live = [session for session in self.running.values() if session.options.mode == "live"]
        # One stream behind is its own network's doing; several at once are ours.
        behind = sum(session.struggling for session in live)
        if len(self.running) >= self._limits.streams or behind > max(2, len(live) // 4):
            metrics.REFUSED_STREAMS.inc()
            raise TrackerError("busy", "The server is at its capacity. Try again later.")
        session = Session(options, self._tracker.stream(options.speakers), self._limits.idle_s)
        self.running[session.id] = session
        metrics.STREAMS.labels(options.mode).inc()
        log.info("A stream began.", extra={"stream_id": session.id, "mode": options.mode})
        return session

    async def _run(self, session: Session, reply: Reply | None) -> None:
        window, hop = WINDOW_FRAMES / FRAME_RATE, HOP_FRAMES / FRAME_RATE
        engine, options = self._tracker.engine.name, session.options
        events: list[Message] = [Ready(stream_id=session.id, engine=engine, window=window, hop=hop)]
        for_watchers = (Stalled,) if options.frames else (Stalled, FrameTags)
        while True:
            told = [(event, self._tell(session, event)) for event in events]
            if reply:
                own = [text for e, text in told if not isinstance(e, for_watchers)]
                await self._reply(reply, own)
            if session.drained:
                break
            frames = options.frames or self._broadcast.wants_frames(session.id, options.name)
            events = await session.advance(self._workers, frames)
        if session.inbox.fault:
            raise session.inbox.fault

    async def _reply(self, reply: Reply, texts: list[str]) -> None:
        try:
            async with asyncio.timeout(self._limits.stall_s):
                for text in texts:
                    await reply(text)
        except TimeoutError:
            raise SenderGoneError from None

    def _tell(self, session: Session, event: Message) -> str:
        """Tells the watchers and the history, and gives the event as JSON."""
        text, options = event.model_dump_json(), session.options
        if options.listed:
            self._broadcast.publish(text, session.id, options.name, isinstance(event, FrameTags))
            for listener in self.listeners:
                listener(session, event, text)
            if isinstance(event, Turn) and options.mode == "live":
                self._recorder.add(session.past(event))
        return text
