"""A private server process, with a client for it."""

import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil

from tracker import client
from tracker.audio.pcm import to_wav
from tracker.errors import TrackerError
from tracker.messages import Event, Speaker
from tracker.units import RATE, Floats

PIECE_SAMPLES = RATE // 10


class Client:
    def __init__(self, address: str, token: str | None, process: psutil.Process) -> None:
        self.process, self.page, self.address = process, f"http://{address}", f"{address}/v1"
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.api = client.Client(self.page, token)
        self.http = self.api.http

    def engine(self) -> str:
        return self.api.health().engine

    def cpu_seconds(self) -> float:
        """On Windows the process is the environment's launcher, and the server its child."""
        family = self.process, *self.process.children(recursive=True)
        return sum(sum(member.cpu_times()[:2]) for member in family)

    def enroll(self, name: str, samples: Floats) -> Speaker:
        return self.api.enroll(name, to_wav(samples))

    def stream(
        self, samples: Floats, live: bool, sending: Callable[[Floats], object] = len, name: str = ""
    ) -> Iterator[Event]:
        """`sending` sees each piece as it goes out."""

        def pieces() -> Iterator[Floats]:
            began = time.monotonic()
            for end in range(PIECE_SAMPLES, len(samples) + PIECE_SAMPLES, PIECE_SAMPLES):
                if live:
                    time.sleep(max(0, began + end / RATE - time.monotonic()))
                sending(piece := samples[end - PIECE_SAMPLES : end])
                yield piece

        return self.api.stream(pieces(), mode="live" if live else "file", name=name)


def engine_options(engine: str, models: Path | None, model_url: str) -> list[str]:
    return [
        "--engine",
        engine,
        "--model-url",
        model_url,
        *(["--models", str(models)] if models else []),
    ]


def _own_environment() -> dict[str, str]:
    """A user's database, broker or microphone is for their real server, not for this one."""
    kept = "TRACKER_ENGINE", "TRACKER_MODELS", "TRACKER_MODEL_URL", "TRACKER_FALSE_ACCEPTS"
    return {k: v for k, v in os.environ.items() if k in kept or not k.startswith("TRACKER_")}


@contextmanager
def serving(
    *options: str, guarded: bool | str = True, log: IO[str] | None = None
) -> Iterator[Client]:
    """On a free port, with an empty store that goes with it, unless the options say otherwise.

    `guarded` is whether it has an admin token, or the token itself.
    """
    token = secrets.token_urlsafe() if guarded is True else guarded or ""
    with tempfile.TemporaryDirectory() as data:
        command = [sys.executable, "-m", "tracker", "serve", "--host", "127.0.0.1", "--port", "0"]
        with psutil.Popen(
            [*command, "--data", data, "--log-level", "warning", *options],
            env=_own_environment() | {"TRACKER_TOKEN": token},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process:
            try:
                if not (port := re.search(r":(\d+)$", process.stdout.readline())):
                    raise TrackerError("no_server", "The server did not start.")
                server = Client(f"127.0.0.1:{port[1]}", token, process)
                with server.api:
                    yield server
            finally:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
