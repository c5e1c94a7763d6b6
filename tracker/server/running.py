"""The process around the application: its socket, its connections and its orderly end."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from tracker.errors import TrackerError
from tracker.settings import Limits, Serving

DRAIN_S = 6  # for streams to end
GRACE_S = 3  # and then for requests to finish


def listening_socket(host: str, port: int, limits: Limits) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise TrackerError(
            "no_address", f"Cannot listen: {error.strerror}. Try another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit these
    if sys.platform == "linux":  # drops a peer that has vanished, or has stopped reading
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * limits.stall_s)
    return listener


def _allow_many_connections() -> None:
    """The usual limit of 1,024 open files is below ours on streams."""
    if sys.platform != "win32":
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with suppress(ValueError):  # macOS refuses its own "unlimited"
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _impatient_http(stall_s: float) -> type[HttpToolsProtocol]:
    class Protocol(HttpToolsProtocol):
        """uvicorn would wait for ever for a connection's first request."""

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._deadline = self.loop.call_later(stall_s, transport.abort)

        def on_headers_complete(self) -> None:
            self._deadline.cancel()
            super().on_headers_complete()

    return Protocol


class _WebSocket(WebSocketsSansIOProtocol):
    def connection_lost(self, exc: Exception | None) -> None:
        """The parser is a reference cycle, and would hold its last message until a collection."""
        super().connection_lost(exc)
        self.conn.parser.close()
        self.conn.reader.discard()
        self.frames = []


class Server(uvicorn.Server):
    def __init__(
        self, app: ASGIApp, serving: Serving, drain: Callable[[], Awaitable[None]]
    ) -> None:
        _allow_many_connections()
        config = uvicorn.Config(
            app,
            http=_impatient_http(serving.limits.stall_s),
            ws=_WebSocket,
            log_config=None,
            log_level="warning",
            ssl_certfile=serving.tls_cert,
            ssl_keyfile=serving.tls_key,
            ws_max_size=serving.limits.message_mib << 20,
            ws_per_message_deflate=False,
            ws_ping_timeout=None,  # a fast sender's pong waits behind its own audio
            timeout_graceful_shutdown=GRACE_S,
        )
        try:
            config.load()
        except OSError as error:
            detail = f"--tls-cert and --tls-key must be a matching pair of PEM files ({error})."
            raise TrackerError("bad_parameter", detail) from error
        super().__init__(config)
        self._drain = drain

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn closes websockets first, so they must have had their last events by then."""
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_S):
                await self._drain()
                # Closing a socket that is still receiving would reset it, and lose those events.
                connections = self.server_state.connections
                while any(isinstance(one, _WebSocket) and one.close_sent for one in connections):
                    await asyncio.sleep(0.02)
        await super().shutdown(sockets)
