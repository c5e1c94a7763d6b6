"""The server's own microphone as a stream, opened again whenever the device has gone away."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import closing

from tracker.audio import microphone
from tracker.errors import TrackerError
from tracker.server.streams.session import Options
from tracker.server.streams.sessions import Sessions
from tracker.units import Floats

RETRY_S = 1
OPTIONS = Options(encoding="pcm_f32le", name="Server microphone")

log = logging.getLogger(__name__)


async def _follow(sessions: Sessions, device: str | None) -> None:
    with closing(microphone.Microphone(device)) as source:

        async def audio(block: Floats) -> AsyncIterator[bytes]:
            while True:
                yield block.tobytes()
                block = await asyncio.to_thread(source.read)

        first = await asyncio.to_thread(source.read)  # no stream is announced until there is sound
        log.info("Listening to the microphone.")
        await sessions.follow(OPTIONS, audio(first))


async def follow_microphone(sessions: Sessions, device: str | None) -> None:
    complaint = None
    while True:
        try:
            await _follow(sessions, device)
        except TrackerError as error:
            if error.code == "shutting_down":
                return
            if error.detail != complaint:
                log.warning("%s Waiting for it.", complaint := error.detail)
        await asyncio.sleep(RETRY_S)
