"""A connection to Valkey's publish and subscribe that mends itself. Valkey stores nothing."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from valkey.asyncio import Valkey
from valkey.asyncio.client import PubSub
from valkey.exceptions import ValkeyError

from tracker.errors import TrackerError
from tracker.server import metrics

PATIENCE_S, RETRY_S = 3, 0.5
_FAULTS = ValkeyError, OSError

log = logging.getLogger(__name__)


class Bus:
    def __init__(self, url: str) -> None:
        try:
            self._valkey = Valkey.from_url(
                url, socket_timeout=PATIENCE_S, socket_connect_timeout=PATIENCE_S
            )
        except ValueError:
            detail = "--bus takes valkey://[:password@]host[:port], or valkeys:// for TLS."
            raise TrackerError("bad_parameter", detail) from None
        # Channels ignore the database's number, but deployments that differ in it must not mix.
        self._prefix = f"tracker:{self._valkey.get_connection_kwargs().get('db', 0)}:"
        self._handlers: dict[str, Callable[[str], None]] = {}
        self._changed = asyncio.Event()

    def listen(self, channel: str, handler: Callable[[str], None] | None) -> None:
        """None stops listening."""
        self._handlers.pop(self._prefix + channel, None)
        if handler:
            self._handlers[self._prefix + channel] = handler
        self._changed.set()

    async def publish(self, channel: str, text: str) -> int | None:
        """Gives how many nodes got it, or None if the bus is down."""
        with suppress(*_FAULTS):
            return int(await self._valkey.publish(self._prefix + channel, text))
        return None

    async def run(self, after_gap: Callable[[], None]) -> None:
        down = False
        while True:
            try:
                async with self._valkey.pubsub() as inbox, asyncio.TaskGroup() as group:
                    await inbox.ping()
                    metrics.BUS_UP.set(1)
                    if down:
                        log.info("The bus is back.")
                        after_gap()
                    down = False
                    group.create_task(self._subscribe(inbox))
                    await self._read(inbox)
            except* _FAULTS as faults:
                if not down:
                    log.error("The bus is down (%s). Streams go on.", faults.exceptions[0])
                down = True
            metrics.BUS_UP.set(0)
            await self._valkey.connection_pool.disconnect(inuse_connections=False)
            await asyncio.sleep(RETRY_S)

    async def _subscribe(self, inbox: PubSub) -> None:
        subscribed: set[str] = set()
        while True:
            self._changed.clear()
            wanted = set(self._handlers)
            if wanted - subscribed:
                await inbox.subscribe(*wanted - subscribed)
            if subscribed - wanted:
                await inbox.unsubscribe(*subscribed - wanted)
            subscribed = wanted
            await self._changed.wait()

    async def _read(self, inbox: PubSub) -> None:
        pinged = False
        while True:
            if message := await inbox.get_message(timeout=PATIENCE_S):
                pinged = False
                if message["type"] == "message":
                    self._deliver(message["channel"].decode(), message["data"])
            elif pinged:
                raise TimeoutError("it does not answer")
            else:
                pinged = True
                await inbox.ping()

    def _deliver(self, channel: str, data: bytes) -> None:
        try:
            if handler := self._handlers.get(channel):
                handler(data.decode())
        except ValueError:
            log.error("A message on the bus was not understood. Do all nodes run one version?")
