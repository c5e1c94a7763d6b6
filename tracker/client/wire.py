"""What both clients do to reach a server and to understand it."""

import json
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import httpx
import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
from websockets.exceptions import InvalidStatus, WebSocketException

from tracker.audio.mixing import as_floats
from tracker.audio.pcm import Encoding, to_pcm
from tracker.errors import TrackerError
from tracker.messages import Event, Notice, Problem

Piece = bytes | bytearray | memoryview | NDArray[np.floating[Any]]
"""Raw audio, or samples with a full scale of 1."""
STOP = '{"type": "stop"}'
LARGEST_MESSAGE = 1 << 18
PATIENCE = httpx.Timeout(300, connect=10)
_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


class StreamOptions(TypedDict, total=False):
    encoding: Encoding
    sample_rate: int
    channels: int
    channel: int
    mode: Literal["live", "file"]
    name: str
    speakers: list[str]
    frames: bool
    listed: bool
    transient: bool


@dataclass(frozen=True)
class Watched:
    """An event from `/v1/events`. One that is not about a stream has no id."""

    stream_id: str | None
    stream_name: str | None
    event: Event


class Endpoint:
    def __init__(self, url: str, token: str | None, trust: ssl.SSLContext | None) -> None:
        try:
            given = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise TrackerError("bad_parameter", f"{url!r} is not an address: {error}") from None
        self._base = given.copy_with(path=given.path.rstrip("/").removesuffix("/v1") + "/v1/")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Loading the certificates takes longer than most calls.
        self._trust = trust or (ssl.create_default_context() if given.scheme == "https" else None)

    def http(self) -> dict[str, Any]:
        """Proxies from the environment are not used: audio goes only where it is sent."""
        return {
            "base_url": self._base,
            "headers": self._headers,
            "verify": self._trust or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            "timeout": PATIENCE,
            "trust_env": False,
        }

    def socket(self, path: str, query: Mapping[str, Any]) -> dict[str, Any]:
        scheme = self._base.scheme.replace("http", "ws")
        given = {name: value for name, value in query.items() if value is not None}
        return {
            "uri": str(self._base.join(path).copy_with(scheme=scheme, params=given)),
            "additional_headers": self._headers,
            "ssl": self._trust if scheme == "wss" else None,
            "proxy": None,
            "compression": None,
            # A fast sender's ping would wait behind its own audio.
            "ping_interval": None if query.get("mode") == "file" else 20,
        }

    @contextmanager
    def reached(self) -> Iterator[None]:
        try:
            yield
        except InvalidStatus as error:
            raise refusal(error.response.status_code, bytes(error.response.body)) from None
        except (httpx.TransportError, WebSocketException, OSError) as error:
            place = self._base.netloc.decode()
            raise TrackerError("unreachable", f"No connection to {place}: {error}") from error


def refusal(status: int, body: bytes) -> TrackerError:
    try:
        problem = Problem.model_validate_json(body)
    except ValidationError:  # from a proxy, or some other server
        return TrackerError("unreachable", f"The answer was HTTP {status}, and not from tracker.")
    return TrackerError(problem.code, problem.detail)


def messages(piece: Piece, options: StreamOptions) -> list[bytes]:
    if isinstance(piece, bytearray | memoryview):
        piece = bytes(piece)
    elif not isinstance(piece, bytes):
        encoding = options.get("encoding", "pcm_s16le")
        if not encoding.startswith("pcm"):
            raise TrackerError("bad_parameter", f"Give {encoding} as bytes, not as samples.")
        samples, channels = as_floats(piece), options.get("channels", 1)
        if samples.shape[1:] not in ((), (channels,)):
            detail = (
                f"Samples of shape {samples.shape} do not fit a stream with channels={channels}."
            )
            raise TrackerError("bad_audio", detail)
        piece = to_pcm(samples) if encoding == "pcm_s16le" else samples.astype("<f4").tobytes()
    return [piece[at : at + LARGEST_MESSAGE] for at in range(0, len(piece), LARGEST_MESSAGE)]


def watched(text: str | bytes) -> list[Watched]:
    """Empty for a kind of event that a newer server has added. The caller's own error is raised."""
    fields = json.loads(text)
    try:
        event = _EVENT.validate_python(fields)
    except ValidationError as error:
        if error.errors()[0]["type"] == "union_tag_invalid":
            return []
        raise
    if isinstance(event, Notice) and event.type == "error" and "stream_id" not in fields:
        raise TrackerError(event.code, event.detail)
    return [Watched(fields.get("stream_id"), fields.get("stream_name"), event)]
