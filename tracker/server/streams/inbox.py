"""Takes a stream's audio from its source while earlier audio is being worked on."""

import asyncio
from collections.abc import AsyncIterable
from contextlib import suppress

FILLER_SHARE = 8


class Filler(bytes):
    """Silence for a gap in the source. Little of it may wait, or it would look like a backlog."""


class Inbox:
    """Holds about `capacity` bytes. When full it stops reading, which slows the sender."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._data, self._wanted = bytearray(), 0
        self._arrived, self._taken = asyncio.Event(), asyncio.Event()
        self._closed = False
        self.fault: Exception | None = None

    def __len__(self) -> int:
        return len(self._data)

    @property
    def finished(self) -> bool:
        return self._closed and not self._data

    def close(self, fault: Exception | None = None) -> None:
        """What has come is still given out."""
        if not self._closed:
            self._closed, self.fault = True, fault
            self._arrived.set()

    def discard(self, fault: Exception | None) -> None:
        """Closes it, and drops what is waiting."""
        self.close()
        self._data, self.fault = bytearray(), fault
        self._taken.set()

    async def fill(self, source: AsyncIterable[bytes]) -> None:
        try:
            async for data in source:
                room = self._capacity // (FILLER_SHARE if isinstance(data, Filler) else 1)
                if not self._closed:  # reading on lets the sender hear why it was
                    self._data += data
                if len(self._data) >= self._wanted:
                    self._arrived.set()
                while len(self._data) > room:
                    self._taken.clear()
                    await self._taken.wait()
        except Exception as error:
            self.close(error)
        self.close()

    async def wait(self, least: int, seconds: float) -> bool:
        """Whether, within that time, `least` bytes are here or it is known that no more come."""
        if len(self._data) < least and not self._closed:
            self._wanted = least
            self._arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._arrived.wait()
        return len(self._data) >= least or self._closed

    def take(self, most: int) -> bytes:
        data = bytes(self._data[:most])
        del self._data[:most]
        self._taken.set()
        return data
