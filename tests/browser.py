"""Headless Chromium, for the dashboard's tests and scripts."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

ONLY_LOOPBACK = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)


@contextmanager
def chromium(microphone: Path | None = None) -> Iterator[Browser]:
    """`microphone` is a WAV file. It plays from its start whenever the microphone is opened."""
    # The last keeps it from calling its maker's services.
    flags = ["--disable-quic", "--mute-audio", f"--host-resolver-rules={ONLY_LOOPBACK}"]
    if microphone:
        flags += ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
        flags += [f"--use-file-for-fake-audio-capture={microphone}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=flags)
