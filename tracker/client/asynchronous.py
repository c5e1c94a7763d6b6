"""The client for asyncio."""

import asyncio
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from tracker.client import calls, wire
from tracker.client.wire import Piece, StreamOptions, Watched
from tracker.messages import End, Event

Given = ParamSpec("Given")
Result = TypeVar("Result")


def _method(
    describe: Callable[Given, calls.Call[Result]],
) -> Callable[Concatenate["AsyncClient", Given], Coroutine[Any, Any, Result]]:
    async def method(self: "AsyncClient", /, *args: Given.args, **kwargs: Given.kwargs) -> Result:
        call = describe(*args, **kwargs)
        with ExitStack() as files:
            request = call.request(self.http, files)
            with self._server.reached():
                return call.result(await self.http.send(request))

    wraps(describe)(method)
    return method


class AsyncClient:
    """As `Client`, to be awaited."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        token: str | None = None,
        trust: ssl.SSLContext | None = None,
    ) -> None:
        self._server = wire.Endpoint(url, token, trust)
        self.http = httpx.AsyncClient(**self._server.http())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.http.aclose()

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

    async def events(
        self, stream: str | None = None, frames: bool = False
    ) -> AsyncIterator[Watched]:
        address = self._server.socket("events", {"stream": stream, "frames": frames})
        with self._server.reached():
            async with connect(**address) as link:
                while True:
                    for watched in wire.watched(await link.recv()):
                        yield watched

    async def stream(
        self, audio: AsyncIterable[Piece], **options: Unpack[StreamOptions]
    ) -> AsyncIterator[Event]:
        async def send(link: ClientConnection) -> Exception | None:
            fault = None
            try:
                async for piece in audio:
                    for message in wire.messages(piece, options):
                        await link.send(message)
            except Exception as error:  # raised below, once what was sent has been answered
                fault = error
            with suppress(ConnectionClosed):
                await link.send(wire.STOP)
            return fault

        with self._server.reached():
            async with connect(**self._server.socket("stream", options)) as link:
                sender, event = asyncio.create_task(send(link)), None
                try:
                    while not isinstance(event, End):
                        for watched in wire.watched(await link.recv()):
                            yield (event := watched.event)
                    fault = await sender
                finally:
                    sender.cancel()
        if fault:
            raise fault
