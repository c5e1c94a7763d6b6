"""One running stream, whatever it comes from: takes audio from its inbox and gives events."""

import math
import threading
import time
import uuid
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ValidationError

from tracker.audio.pcm import Format
from tracker.errors import TrackerError
from tracker.messages import Decision, Message, Notice, PastTurn, RunningStream, Stalled, Turn
from tracker.pipeline import Effort
from tracker.server import metrics
from tracker.server.problems import explain
from tracker.server.streams.clock import WallClock
from tracker.server.streams.inbox import Inbox
from tracker.server.streams.workers import Workers
from tracker.service.pcm_stream import PcmEvent, PcmStream
from tracker.service.stream import Stream
from tracker.store.names import tidy
from tracker.units import RATE, Floats

INBOX_S = 4
BATCH_S = 2  # the most audio in one job, so that an urgent job never waits long
# Seconds behind the wall clock from which a live stream gets less, and then no, recognition.
SPARING_LAG_S, SPEECH_ONLY_LAG_S = 1, 2
RECOVERY_S = 5
STALL_S = 2  # without audio, after which the last name no longer holds
BEHIND = Notice(
    type="warning",
    code="overloaded",
    detail="This stream is behind the clock, so voices are checked less often until it catches up.",
)
_SHED = {Effort.SPARING: metrics.SPARED_HOPS, Effort.SPEECH_ONLY: metrics.UNCHECKED_HOPS}


class Options(Format, extra="forbid"):  # a misspelt rate would silently give wrong answers
    mode: Literal["live", "file"] = "live"
    name: Annotated[str, AfterValidator(lambda name: tidy(name) if name else None)] | None = None
    speakers: list[str] | None = None
    frames: bool = False
    listed: bool = True
    transient: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise TrackerError("bad_parameter", explain(error.errors())) from None


class Session:
    def __init__(self, options: Options, stream: Stream, idle_s: float) -> None:
        self.id, self.options, self._stream = uuid.uuid4().hex, options, stream
        self._pipeline = stream.pipeline
        self._pcm, self._byte_rate = PcmStream(stream, options), options.bytes_per_second
        self.inbox, self._clock = Inbox(INBOX_S * self._byte_rate), WallClock()
        self._named: dict[str | None, tuple[str, float]] = {}
        self.drained = self._stalled = self._abandoned = False
        self._idle_s = idle_s
        self._began: float | None = None
        self._behind_at = -math.inf
        self._working = threading.Lock()

    def summary(self) -> RunningStream:
        name, mode, seconds = self.options.name, self.options.mode, self._pipeline.samples / RATE
        return RunningStream(stream_id=self.id, name=name, mode=mode, seconds=seconds)

    def past(self, turn: Turn) -> PastTurn:
        fields = turn.model_dump()
        speaker_id, named_at = self._named.get(turn.stranger, (None, 0))
        if turn.start < named_at:
            fields |= {"speaker_id": speaker_id, "stranger": None}
        began = self._clock.moment(turn.start)
        return PastTurn(
            **fields, stream_id=self.id, stream_name=self.options.name, started_at=began
        )

    def note_name(self, stranger: str, speaker_id: str) -> None:
        """For turns that are under way. Later ones must earn the name as anybody's do."""
        self._named[stranger] = speaker_id, self._pipeline.samples / RATE

    def finish(self) -> list[PcmEvent]:
        """The turns that were still held back."""
        self.inbox.discard(None)  # a fault's traceback would keep the stream's audio in memory
        with self._working:
            return self._pcm.finish()

    def abandon(self, fault: Exception) -> None:
        """Ends it without deciding the audio that is waiting."""
        self._abandoned = True
        self.inbox.discard(fault)

    def speech_of(self, stranger: str) -> Floats:
        with self._working:
            return self._stream.speech_of(stranger)

    @property
    def struggling(self) -> bool:
        return time.monotonic() - self._behind_at < RECOVERY_S

    async def advance(self, workers: Workers, frames: bool) -> list[Message]:
        """Waits for the rest of a hop, then works on as much as has come."""
        stall_s = min(STALL_S, self._idle_s)
        patience_s = self._idle_s - stall_s if self._stalled else stall_s
        if not await self.inbox.wait(self._pcm.bytes_to_next_hop, patience_s):
            if not self._stalled:
                self._stalled = True
                return [Stalled()] if self._pipeline.samples else []
            self.inbox.close(TrackerError("idle", f"No audio came for {self._idle_s:g} s."))
        data, self._stalled = self.inbox.take(BATCH_S * self._byte_rate), False
        self.drained = self.inbox.finished
        now, live = time.monotonic(), self.options.mode == "live"
        done_s = self._pipeline.samples / RATE
        waiting_s = (len(data) + len(self.inbox)) / self._byte_rate
        self._clock.note(done_s + waiting_s, now)
        self._began = self._began or now
        lateness_s = now - self._began - done_s
        # A client that is late itself leaves nothing waiting here, and is not our lag.
        due = now - min(lateness_s, waiting_s) if live else math.inf
        job = partial(self._process, data, self.drained, due, frames)
        events = await workers.run(job, urgent=live and lateness_s > -INBOX_S)
        self._count(events, time.monotonic() - min(due, now))
        return events

    def _count(self, events: list[Message], delay_s: float) -> None:
        for event in events:
            if isinstance(event, Decision):
                unnamed = metrics.UNKNOWN if event.speech else metrics.NO_SPEECH
                (metrics.NAMED if event.accepted else unnamed).inc()
                if self.options.mode == "live":
                    metrics.DELAY.observe(delay_s)
                if shed := _SHED.get(self._pipeline.effort):
                    shed.inc()

    def _process(self, data: bytes, last: bool, due: float, frames: bool) -> list[Message]:
        if self._abandoned:
            return []
        warnings = self._choose_effort(time.monotonic() - due)  # the wait for a worker counts
        with self._working:
            self._stream.show_frames = frames
            return [*warnings, *self._pcm.push(data, last)]

    def _choose_effort(self, lag_s: float) -> list[Notice]:
        warnings = []
        if lag_s > SPARING_LAG_S:
            warnings, self._behind_at = [] if self.struggling else [BEHIND], time.monotonic()
        effort = Effort.SPARING if self.struggling else Effort.FULL
        self._pipeline.effort = Effort.SPEECH_ONLY if lag_s > SPEECH_ONLY_LAG_S else effort
        return warnings
