"""`/v1/stream`: audio in, decisions and turns out."""

import asyncio
import logging
import math
import time
import uuid
from contextlib import suppress
from functools import partial
from typing import Literal

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from tracker.api import Tracker
from tracker.audio.pcm import Encoding, PcmDecoder
from tracker.audio.resample import HIGHEST_RATE, LOWEST_RATE
from tracker.errors import TrackerError
from tracker.machine import cores
from tracker.messages import End, Message, Notice, Ready, RunningStream
from tracker.server.events import Broadcast
from tracker.server.inbox import Inbox
from tracker.server.problems import explain
from tracker.server.workers import Workers
from tracker.tracking.stream import Effort, Stream
from tracker.units import FRAME_RATE, HOP_FRAMES, HOP_SAMPLES, RATE, WINDOW_FRAMES

MOST_STREAMS = 2000
INBOX_S = 4
BATCH_S = 2  # the most audio in one job, so that an urgent job never waits long
CLOSE_CODES = {"busy": 1013, "internal_error": 1011, "store_failed": 1011}  # else 1008
# Seconds behind the wall clock from which a live stream gets less, and then no, recognition.
SPARING_LAG_S, SPEECH_ONLY_LAG_S = 1, 2
RECOVERY_S = 5
BEHIND = Notice(
    type="warning",
    code="overloaded",
    detail="This stream is behind the clock, so voices are checked less often until it catches up.",
)

log = logging.getLogger(__name__)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt rate would silently give wrong answers

    encoding: Encoding = "pcm_s16le"
    sample_rate: int = Field(RATE, ge=LOWEST_RATE, le=HIGHEST_RATE)
    channels: int = Field(1, ge=1, le=32)
    mode: Literal["live", "file"] = "live"
    name: str | None = Field(None, max_length=200)
    speakers: list[str] | None = None

    @classmethod
    def of(cls, link: WebSocket) -> "Options":
        ids = [part for value in link.query_params.getlist("speakers") for part in value.split(",")]
        try:
            return cls.model_validate({**link.query_params, "speakers": ids or None})
        except ValidationError as error:
            raise TrackerError("bad_parameter", explain(error.errors())) from None


class Session:
    """One client's stream."""

    def __init__(self, options: Options, stream: Stream) -> None:
        self.id, self.options, self._stream = uuid.uuid4().hex, options, stream
        self._decoder = PcmDecoder(options.encoding, options.sample_rate, options.channels)
        self._byte_rate = self._decoder.bytes_per_second
        self.inbox = Inbox(INBOX_S * self._byte_rate)
        self._began: float | None = None
        self._behind_at = -math.inf

    def summary(self) -> RunningStream:
        name, mode, seconds = self.options.name, self.options.mode, self._stream.samples / RATE
        return RunningStream(stream_id=self.id, name=name, mode=mode, seconds=seconds)

    @property
    def struggling(self) -> bool:
        return time.monotonic() - self._behind_at < RECOVERY_S

    async def advance(self, workers: Workers) -> list[Message]:
        """Waits for the rest of a hop, then works on as much as has come."""
        missing = HOP_SAMPLES - self._stream.samples % HOP_SAMPLES
        least = math.ceil(missing * self._byte_rate / RATE)
        data = await self.inbox.take(least, BATCH_S * self._byte_rate)
        now, live = time.monotonic(), self.options.mode == "live"
        self._began = self._began or now
        lateness_s = now - self._began - self._stream.samples / RATE
        # A client that is late itself leaves nothing waiting here, and is not our lag.
        lag_s = min(lateness_s, (len(data) + len(self.inbox)) / self._byte_rate)
        job = partial(self._process, data, self.inbox.finished, now - lag_s if live else math.inf)
        return await workers.run(job, urgent=live and lateness_s > -INBOX_S)

    def _process(self, data: bytes, last: bool, due: float) -> list[Message]:
        warnings = self._choose_effort(time.monotonic() - due)  # the wait for a worker counts
        events = self._stream.push(self._decoder.push(data, last))
        return [*warnings, *events, *([*self._stream.finish(), End()] if last else [])]

    def _choose_effort(self, lag_s: float) -> list[Notice]:
        warnings = []
        if lag_s > SPARING_LAG_S:
            warnings, self._behind_at = [] if self.struggling else [BEHIND], time.monotonic()
        effort = Effort.SPARING if self.struggling else Effort.FULL
        self._stream.effort = Effort.SPEECH_ONLY if lag_s > SPEECH_ONLY_LAG_S else effort
        return warnings


class Sessions:
    def __init__(self, tracker: Tracker, broadcast: Broadcast) -> None:
        self._tracker, self._broadcast, self._workers = tracker, broadcast, Workers(cores())
        self.running: set[Session] = set()

    async def serve(self, link: WebSocket) -> None:
        await link.accept()
        session = None
        try:
            session = await self._admit(Options.of(link))
            await self._follow(link, session)
        except WebSocketDisconnect:
            self._announce(session, End())
        except Exception as error:
            if not isinstance(error, TrackerError):
                log.exception("A stream failed.")
                error = TrackerError("internal_error", "The server failed. Its log has the cause.")
            notice = Notice(type="error", code=error.code, detail=error.detail)
            self._announce(session, notice)
            with suppress(WebSocketDisconnect, RuntimeError):
                await link.send_text(notice.model_dump_json())
                await link.close(CLOSE_CODES.get(error.code, 1008))

    async def _admit(self, options: Options) -> Session:
        live = [session for session in self.running if session.options.mode == "live"]
        # One stream behind is its own network's doing; several at once are ours.
        behind = sum(session.struggling for session in live)
        if len(self.running) >= MOST_STREAMS or behind > max(2, len(live) // 4):
            raise TrackerError("busy", "The server is at its capacity. Try again later.")
        stream = await run_in_threadpool(self._tracker.stream, options.speakers)
        return Session(options, stream)

    async def _follow(self, link: WebSocket, session: Session) -> None:
        window, hop = WINDOW_FRAMES / FRAME_RATE, HOP_FRAMES / FRAME_RATE
        engine = self._tracker.engine.name
        events: list[Message] = [Ready(stream_id=session.id, engine=engine, window=window, hop=hop)]
        reader = asyncio.create_task(session.inbox.fill(link))
        self.running.add(session)
        try:
            while True:
                for event in events:
                    try:
                        await link.send_text(event.model_dump_json())
                    except RuntimeError:  # how the server reports a send after the client has left
                        raise WebSocketDisconnect from None
                    self._announce(session, event)
                if events and isinstance(events[-1], End):
                    break
                events = await session.advance(self._workers)
        finally:
            self.running.remove(session)
            reader.cancel()
        with suppress(WebSocketDisconnect, RuntimeError):
            await link.close()

    def _announce(self, session: Session | None, event: Message) -> None:
        if session:
            self._broadcast.publish(event, session.id, session.options.name)
