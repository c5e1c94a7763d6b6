"""Calls about running streams, as a lone node answers them."""

from starlette.concurrency import run_in_threadpool

from tracker.messages import Naming, RunningStream, Speaker
from tracker.server.streams.sessions import Sessions


class Node:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    async def streams(self) -> list[RunningStream]:
        return [one.summary() for one in self._sessions.running.values() if one.options.listed]

    async def name_stranger(self, stream_id: str, naming: Naming) -> Speaker:
        return await run_in_threadpool(self._sessions.name_stranger, stream_id, naming)
