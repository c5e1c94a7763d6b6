"""Keeps request bodies within the limits: in size, in number, and in how long they may stall."""

import asyncio
import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracker.server.problems import SHUTTING_DOWN, problem
from tracker.settings import Limits

LARGEST_OTHER_BODY = 1 << 16  # these are held in memory
_UPLOAD_PATHS = re.compile("/v1/(identify|track|speakers|speakers/[^/]+/samples)")


class BodyLimits:
    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits, self._uploads = app, limits, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limits = self._limits
        upload = scope["method"] == "POST" and bool(_UPLOAD_PATHS.fullmatch(scope["path"]))
        room = limits.upload_mib << 20 if upload else LARGEST_OTHER_BODY
        too_large = f"This request may be {room:,} bytes at most."
        if int(Headers(scope=scope).get("content-length", 0)) > room:
            return await problem("too_large", too_large)(scope, receive, send)
        if upload and self._uploads >= limits.uploads:
            detail = f"{limits.uploads} uploads are under way, which is the limit. Try again soon."
            return await problem("busy", detail, headers={"Retry-After": "1"})(scope, receive, send)
        more, answering = True, False

        async def counted() -> Message:
            nonlocal room, more
            try:
                async with asyncio.timeout(limits.stall_s if more else None):
                    message = await receive()
            except TimeoutError:
                detail = f"Nothing more came for {limits.stall_s:g} s."
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            more = message.get("more_body", False)
            if (room := room - len(message.get("body", b""))) < 0:
                raise HTTPException(413, too_large, {"Connection": "close"})
            return message

        async def noted(message: Message) -> None:
            nonlocal answering
            answering = True
            await send(message)

        self._uploads += upload
        try:
            await self._app(scope, counted, noted)
        except asyncio.CancelledError:  # the time for shutting down is up
            if answering:
                raise
            await problem(*SHUTTING_DOWN, headers={"Connection": "close"})(scope, receive, send)
        finally:
            self._uploads -= upload
