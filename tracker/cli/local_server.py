"""A private server on a thread, with a client for it."""

import io
import secrets
import threading
import time
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import httpx
from pydantic import Field, TypeAdapter
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tracker.api import Tracker
from tracker.audio.pcm import to_pcm
from tracker.messages import Decision, End, Notice, Ready, Speaker, Turn
from tracker.server.app import create_server, listening_socket
from tracker.units import RATE, Floats

Event = Ready | Decision | Turn | Notice | End
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
PIECE_SAMPLES = RATE // 10


def wav(samples: Floats) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, RATE, len(samples), "NONE", ""))
        writer.writeframes(to_pcm(samples))
    return file.getvalue()


class Client:
    def __init__(self, port: int, token: str) -> None:
        self._address, self._headers = f"127.0.0.1:{port}/v1", {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(
            base_url=f"http://{self._address}", headers=self._headers, timeout=120, trust_env=False
        )

    def enroll(self, name: str, samples: Floats) -> Speaker:
        answer = self.http.post("/speakers", data={"name": name}, files={"audio": wav(samples)})
        return Speaker.model_validate(answer.raise_for_status().json())

    def stream(
        self, samples: Floats, live: bool, sending: Callable[[Floats], object] = len
    ) -> Iterator[Event]:
        """`sending` sees each piece as it goes out."""
        url = f"ws://{self._address}/stream?mode={'live' if live else 'file'}"
        with connect(url, additional_headers=self._headers, proxy=None, ping_interval=None) as link:

            def send() -> None:
                began = time.monotonic()
                with suppress(ConnectionClosed):
                    for end in range(PIECE_SAMPLES, len(samples) + PIECE_SAMPLES, PIECE_SAMPLES):
                        if live:
                            time.sleep(max(0, began + end / RATE - time.monotonic()))
                        sending(piece := samples[end - PIECE_SAMPLES : end])
                        link.send(to_pcm(piece))
                    link.send('{"type": "stop"}')

            threading.Thread(target=send, daemon=True).start()
            yield from map(_EVENT.validate_json, link)


@contextmanager
def serving(tracker: Tracker) -> Iterator[Client]:
    token = secrets.token_urlsafe()
    with listening_socket("127.0.0.1", 0) as listener:
        server, client = create_server(tracker, token), Client(listener.getsockname()[1], token)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with client.http:
                yield client
        finally:
            server.should_exit = True
            thread.join()
