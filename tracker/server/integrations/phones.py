"""Calls from Twilio Media Streams and from Asterisk. They are listened to, and sent nothing."""

import asyncio
import base64
import hmac
import json
import logging
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, Literal

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from fastapi import WebSocket, WebSocketDisconnect
from pydantic import Base64Bytes, BaseModel, Field, ValidationError
from starlette.datastructures import QueryParams
from starlette.requests import HTTPConnection

from tracker.errors import TrackerError
from tracker.server.problems import explain
from tracker.server.streams.inbox import Filler
from tracker.server.streams.session import Options
from tracker.server.streams.sessions import Sessions
from tracker.server.transports.fields import check_fields
from tracker.server.transports.sockets import CLOSE_CODES
from tracker.settings import Serving

TWILIO_PATH, ASTERISK_PATH = "/v1/twilio", "/v1/asterisk"
WAITING_PIECES = 50
TWILIO_RATE, JITTER_S = 8000, 0.1
_SILENCE = b"\xff" * (TWILIO_RATE // 4)  # in mu-law
_ASTERISK_FORMATS: dict[str, tuple[str, int]] = {
    "ulaw": ("mulaw", 8000),
    "alaw": ("alaw", 8000),
    "slin": ("pcm_s16le", 8000),
    "slin44": ("pcm_s16le", 44100),
    **{f"slin{khz}": ("pcm_s16le", 1000 * khz) for khz in (12, 16, 24, 32, 48, 96, 192)},
}


log = logging.getLogger(__name__)


def signed_by_twilio(call: HTTPConnection, serving: Serving) -> bool:
    """Twilio signs the address that it was given, to which it may have added a slash."""
    if not serving.twilio_token:
        return False
    site = serving.public_url or f"https://{call.headers.get('host', '')}"
    url = re.sub("^https?:", "wss:", site.rstrip("/")) + TWILIO_PATH
    digests = (
        hmac.digest(serving.twilio_token.encode(), u.encode(), "sha1") for u in (url, f"{url}/")
    )
    given = call.headers.get("x-twilio-signature", "").encode("latin-1")
    return any(hmac.compare_digest(given, base64.b64encode(digest)) for digest in digests)


class _Start(BaseModel):
    call: str = Field(default="Call", alias="callSid")
    parameters: dict[str, str] = Field(default={}, alias="customParameters")


class _Media(BaseModel):
    track: Literal["inbound", "outbound"] = "inbound"
    timestamp: int = Field(default=0, ge=0)  # ms since the call was connected to us
    payload: Base64Bytes


class _TwilioMessage(BaseModel):
    event: str
    start: _Start | None = None
    media: _Media | None = None


class _Call:
    """A stream for each track, from its first audio. One that idles, as on hold, starts anew."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._tracks: dict[str, tuple[MemoryObjectSendStream[bytes], asyncio.Task[None]]] = {}

    async def feed(self, track: str, audio: bytes, options: dict[str, Any]) -> None:
        if track not in self._tracks:
            feed, source = anyio.create_memory_object_stream[bytes](WAITING_PIECES)
            task = asyncio.create_task(self._sessions.follow(Options.of(options), source))
            task.add_done_callback(lambda _: source.close())
            self._tracks[track] = feed, task
        try:
            await self._tracks[track][0].send(audio)
        except anyio.BrokenResourceError:
            await self.end(track)
            await self.feed(track, audio, options)

    async def hang_up(self) -> None:
        await asyncio.gather(*map(self.end, list(self._tracks)))

    async def end(self, track: str) -> None:
        feed, task = self._tracks.pop(track)
        feed.close()
        try:
            await task
        except TrackerError as error:
            if error.code != "idle":
                raise


def _naming(given: QueryParams, call: str, track: str = "") -> dict[str, Any]:
    """A call that was given no name is known by its id, which will never come again."""
    check_fields(given, ["name", "speakers"], ["speakers"], "parameter")
    ids = [part for value in given.getlist("speakers") for part in value.split(",") if part]
    return {
        "name": f"{given.get('name') or call} {track}",
        "transient": not given.get("name"),
        "speakers": ids or None,
    }


async def _twilio(messages: AsyncIterator[str | bytes], call: _Call, idle_s: float) -> None:
    """Twilio sends nothing for a silence or a lost packet, so timestamps place the audio."""
    start, due = _Start(), dict[str, int]()  # for each track, the place of its next sample
    async for text in messages:
        try:
            message = _TwilioMessage.model_validate_json(text)
        except ValidationError as error:
            raise TrackerError("bad_message", explain(error.errors())) from None
        start = message.start or start
        if media := message.media:
            track, place = media.track, media.timestamp * TWILIO_RATE // 1000
            options = _naming(QueryParams(start.parameters), start.call, track)
            options |= {"encoding": "mulaw", "sample_rate": TWILIO_RATE}
            gap = place - due.setdefault(track, place)
            if gap > idle_s * TWILIO_RATE:
                await call.end(track)
            elif gap > JITTER_S * TWILIO_RATE:
                for left in range(gap, 0, -len(_SILENCE)):
                    await call.feed(track, Filler(_SILENCE[:left]), options)
            due[track] += len(media.payload) + (gap if gap > JITTER_S * TWILIO_RATE else 0)
            await call.feed(track, media.payload, options)
        elif message.event == "stop":
            return


def _control(text: str) -> dict[str, Any]:
    """Asterisk's text messages are JSON, or an event's name and then `key:value` pairs."""
    with suppress(ValueError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    event, *pairs = text.split() or [""]
    return {key: value for key, _, value in (pair.partition(":") for pair in pairs)} | {
        "event": event
    }


async def _asterisk(messages: AsyncIterator[str | bytes], call: _Call, query: QueryParams) -> None:
    options = None
    async for message in messages:
        if isinstance(message, bytes):
            if not options:
                raise TrackerError("bad_message", "Audio came before MEDIA_START.")
            await call.feed("", message, options)
        elif (control := _control(message)).get("event") == "MEDIA_START":
            if (codec := str(control.get("format"))) not in _ASTERISK_FORMATS:
                raise TrackerError("bad_parameter", f"Dial with c(slin16): {codec} is not taken.")
            encoding, rate = _ASTERISK_FORMATS[codec]
            options = _naming(query, str(control.get("channel", "Call")))
            options |= {"encoding": encoding, "sample_rate": rate}


async def _received(link: WebSocket, idle_s: float) -> AsyncIterator[str | bytes]:
    while True:
        try:
            async with asyncio.timeout(idle_s):
                message = await link.receive()
        except TimeoutError:
            raise TrackerError("idle", f"Nothing came for {idle_s:g} s.") from None
        if message["type"] == "websocket.disconnect":
            return
        yield message["text"] if message.get("bytes") is None else message["bytes"]


async def serve_call(sessions: Sessions, serving: Serving, link: WebSocket) -> None:
    """`Access` has checked who is calling."""
    await link.accept(next(iter(link.scope["subprotocols"]), None))
    call, messages = _Call(sessions), _received(link, serving.limits.idle_s)
    code, reason = 1000, ""
    try:
        try:
            if link.scope["path"] == ASTERISK_PATH:
                await _asterisk(messages, call, link.query_params)
            else:
                await _twilio(messages, call, serving.limits.idle_s)
        finally:
            await call.hang_up()
    except TrackerError as error:
        log.warning("A call was dropped. %s", error.detail, extra={"code": error.code})
        code, reason = CLOSE_CODES.get(error.code, 1008), error.code
    with suppress(WebSocketDisconnect, RuntimeError):
        await link.close(code, reason)
