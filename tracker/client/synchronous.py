"""The client for ordinary code."""

import logging
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial, wraps
from typing import Concatenate, ParamSpec, Self, TypeVar, Unpack

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from tracker.audio.decode import Audio
from tracker.client import calls, wire
from tracker.client.wire import Piece, StreamOptions, Watched
from tracker.errors import TrackerError
from tracker.frontend.vad import VoiceActivityDetector
from tracker.messages import End, Event
from tracker.service.recording import follow_recording
from tracker.threads import SharedIterator

Given = ParamSpec("Given")
Result = TypeVar("Result")
PASSING = ("unreachable", "busy", "shutting_down", "idle", "internal_error")
RETRY_S = 1

log = logging.getLogger(__name__)


def _method(
    describe: Callable[Given, calls.Call[Result]],
) -> Callable[Concatenate["Client", Given], Result]:
    def method(self: "Client", /, *args: Given.args, **kwargs: Given.kwargs) -> Result:
        call = describe(*args, **kwargs)
        with ExitStack() as files:
            request = call.request(self.http, files)
            with self._server.reached():
                return call.result(self.http.send(request))

    wraps(describe)(method)
    return method


class Client:
    """Failures are `TrackerError`s with the API's codes, or `unreachable`."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        token: str | None = None,
        trust: ssl.SSLContext | None = None,
    ) -> None:
        self._server = wire.Endpoint(url, token, trust)
        self.http = httpx.Client(**self._server.http())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.http.close()

    health = _method(calls.health)
    speakers = _method(calls.speakers)
    speaker = _method(calls.speaker)
    enroll = _method(calls.enroll)
    add_samples = _method(calls.add_samples)
    remove_sample = _method(calls.remove_sample)
    rename = _method(calls.rename)
    remove = _method(calls.remove)
    voices = _method(calls.voices)
    identify = _method(calls.identify)
    streams = _method(calls.streams)
    name_stranger = _method(calls.name_stranger)
    turns = _method(calls.turns)

    def events(self, stream: str | None = None, frames: bool = False) -> Iterator[Watched]:
        """Every stream's events, or one's, for as long as the connection lasts."""
        address = self._server.socket("events", {"stream": stream, "frames": frames})
        with self._server.reached(), connect(**address) as link:
            while True:
                yield from wire.watched(link.recv())

    def stream(self, audio: Iterable[Piece], **options: Unpack[StreamOptions]) -> Iterator[Event]:
        """Sends the audio from another thread, and gives the events from `ready` to `end`."""
        faults: list[Exception] = []

        def send(link: ClientConnection) -> None:
            try:
                for piece in audio:
                    for message in wire.messages(piece, options):
                        link.send(message)
            except Exception as error:  # raised below, once what was sent has been answered
                faults.append(error)
            with suppress(ConnectionClosed):
                link.send(wire.STOP)

        with self._server.reached(), connect(**self._server.socket("stream", options)) as link:
            threading.Thread(target=send, args=[link], daemon=True).start()
            event = None
            while not isinstance(event, End):
                for watched in wire.watched(link.recv()):
                    yield (event := watched.event)
        if faults:
            raise faults[0]

    def track(self, audio: Audio, channel: int | None = None) -> Iterator[Event]:
        """A recording's events. It is decoded here, and may be any length."""
        follow = partial(self.stream, mode="file", encoding="pcm_f32le")
        return follow_recording(audio, channel, follow, VoiceActivityDetector.load())

    def follow(self, live: Iterable[Piece], **options: Unpack[StreamOptions]) -> Iterator[Event]:
        """A stream that connects again whenever it must. What is said meanwhile is dropped."""
        source, complaint = SharedIterator(live), None
        while True:
            try:
                for event in self.stream(source, **options):
                    complaint = None
                    yield event
                return
            except TrackerError as error:
                if error.code not in PASSING:
                    raise
                if error.code != complaint:
                    log.warning("%s Trying again.", error.detail.rstrip(".") + ".")
                complaint, resume = error.code, time.monotonic() + RETRY_S
                if all(time.monotonic() < resume for _ in source):
                    raise
