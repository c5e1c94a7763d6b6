"""The two websockets: `/v1/stream` for audio, and `/v1/events` for watching."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from functools import partial

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from tracker.errors import TrackerError
from tracker.messages import Stop
from tracker.server.problems import as_notice
from tracker.server.streams.events import Broadcast, Watcher
from tracker.server.streams.session import Options
from tracker.server.streams.sessions import SenderGoneError, Sessions
from tracker.server.transports.fields import check_fields

CLOSE_CODES = {"busy": 1013, "internal_error": 1011, "shutting_down": 1012}  # else 1008


async def _audio(link: WebSocket) -> AsyncIterator[bytes]:
    while (data := (message := await link.receive()).get("bytes")) is not None:
        yield data
    if message["type"] == "websocket.disconnect":
        raise SenderGoneError
    try:
        Stop.model_validate_json(message["text"])
    except ValidationError:
        detail = 'Send audio as binary messages. The only text message is {"type": "stop"}.'
        raise TrackerError("bad_message", detail) from None


async def _send(link: WebSocket, text: str) -> None:
    try:
        await link.send_text(text)
    except (WebSocketDisconnect, RuntimeError):  # the latter, once the client has left
        raise SenderGoneError from None


async def _close_after(link: WebSocket, work: Awaitable[None]) -> None:
    with suppress(SenderGoneError, WebSocketDisconnect, RuntimeError):
        try:
            await work
        except TrackerError as error:
            await _send(link, as_notice(error).model_dump_json())
            await link.close(CLOSE_CODES.get(error.code, 1008))
        else:
            await link.close()


async def serve_stream(sessions: Sessions, link: WebSocket) -> None:
    async def follow() -> None:
        check_fields(link.query_params, Options.model_fields, ["speakers"])
        ids = [part for value in link.query_params.getlist("speakers") for part in value.split(",")]
        options = Options.of({**link.query_params, "speakers": ids or None})
        await sessions.follow(options, _audio(link), partial(_send, link))

    await link.accept()
    await _close_after(link, follow())


async def serve_events(broadcast: Broadcast, link: WebSocket) -> None:
    async def forward(watcher: Watcher) -> None:
        with suppress(SenderGoneError):
            while True:
                await _send(link, await watcher.next())

    async def watch() -> None:
        check_fields(link.query_params, ["stream", "frames"])
        frames = Options.of({"frames": link.query_params.get("frames") or False}).frames
        with broadcast.watching(link.query_params.get("stream"), frames) as watcher:
            sender = asyncio.create_task(forward(watcher))
            try:
                while (await link.receive())["type"] != "websocket.disconnect":
                    pass
            finally:
                sender.cancel()

    await link.accept()
    await _close_after(link, watch())
