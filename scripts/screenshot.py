"""Makes docs/dashboard.png from the demo's voices, streamed live to a real server.

    python scripts/screenshot.py [FOLDER]

With a folder, it saves every view there instead: light and dark, from a phone to a wall.
TRACKER_MODELS says where the checkpoint is.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from browser import chromium

from tracker.audio import scene
from tracker.bench.harness import serving
from tracker.units import RATE

SCREENS = {"phone": (390, 844), "desk": (1280, 800), "wall": (2560, 1440)}
STREAMS = {"Car": 0, "Kitchen": 9}  # and the second of the conversation that each starts from


def every_view(page, folder):
    for screen, (width, height) in SCREENS.items():
        page.set_viewport_size({"width": width, "height": height})
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            for view in ("People", "History", "Live"):
                page.get_by_role("link", name=view).click()
                page.wait_for_timeout(500)
                page.screenshot(path=folder / f"{view.lower()}-{screen}-{scheme}.png")
        page.get_by_role("switch").click()


with (
    ThreadPoolExecutor() as senders,
    serving("--engine", "neural", guarded=False) as server,
    chromium() as browser,
):
    for name, clip in scene.enrolments().items():
        server.enroll(name, clip)
    page = browser.new_page(viewport={"width": 1180, "height": 490}, device_scale_factor=1.5)
    page.goto(server.page)
    talk = np.tile(scene.conversation()[0], 9)
    for name, second in STREAMS.items():
        senders.submit(all, server.stream(talk[second * RATE :], live=True, name=name))
    page.wait_for_timeout(60_000)
    if sys.argv[1:]:
        every_view(page, Path(sys.argv[1]))
    else:
        page.locator(".card", has_text="Car").locator(".name", has_text="Amber").wait_for()
        page.wait_for_timeout(1000)
        page.screenshot(path=Path(__file__).parent.parent / "docs/dashboard.png")
