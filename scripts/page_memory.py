"""Gives the dashboard an hour of events from 20 streams, and fails if its memory grows.

python scripts/page_memory.py

The events are a real stream's, with frame tags, repeated as fast as the page can draw them. Every
minute one stream ends and another begins, and strangers keep getting new labels.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from browser import chromium
from calls import STOP, exchange

from tracker.audio import scene
from tracker.audio.pcm import to_pcm
from tracker.bench.harness import serving
from tracker.units import RATE

LOOP_S = 30
CATCH_THE_SOCKET = """window.WebSocket = class extends WebSocket {
    constructor(url) { super(url); window.socket = this; }
}"""
PLAY_A_LOOP = """async ([events, loop, seconds]) => {
    const give = (event, place) => socket.onmessage({ data: JSON.stringify(
        { ...event, stream_id: `${place}-${began[place]}`, stream_name: `Room ${place}` }) });
    window.began ??= new Array(20).fill(0);
    if (loop % 2) {
        give({ type: "end" }, (loop >> 1) % 10);
        began[(loop >> 1) % 10] = loop;
    }
    for (const event of events) {
        began.forEach((first, place) => {
            const shift = (loop - first) * seconds;
            const stranger = event.stranger && `Unknown ${loop}`;
            give({ ...event, start: event.start + shift, end: event.end + shift, stranger }, place);
        });
        if (event.type === "frames" && !(event.end % 2)) await new Promise(requestAnimationFrame);
    }
}"""


def memory(page, inspector):
    page.wait_for_timeout(6000)  # an ended stream's card lingers
    inspector.send("HeapProfiler.collectGarbage")
    metrics = {m["name"]: m["value"] for m in inspector.send("Performance.getMetrics")["metrics"]}
    return metrics["JSHeapUsedSize"] / 2**20, metrics["Nodes"]


with serving("--engine", "builtin", guarded=False) as server, chromium() as browser:
    for name, clip in scene.enrolments().items():
        server.enroll(name, clip)
    audio = to_pcm(scene.conversation()[0][: LOOP_S * RATE])
    events = exchange(server, "frames=true&mode=file", [audio, STOP])[0][1:-1]
    page = browser.new_page(viewport={"width": 1920, "height": 1080})
    page.add_init_script(CATCH_THE_SOCKET)
    page.goto(server.page)
    page.get_by_role("switch").check()
    page.wait_for_timeout(1000)
    inspector, readings = page.context.new_cdp_session(page), []
    inspector.send("Performance.enable")
    for loop in range(3600 // LOOP_S):
        page.evaluate(PLAY_A_LOOP, [events, loop, LOOP_S])
        if (seconds := (loop + 1) * LOOP_S) % 600 == 0:
            readings.append(memory(page, inspector))
            cards = page.locator(".card").count()
            print(
                f"minute {seconds // 60}, {cards} cards:",
                "{:.2f} MiB, {:.0f} nodes".format(*readings[-1]),
            )
sys.exit(any(last > 1.1 * early for early, last in zip(readings[1], readings[-1], strict=True)))
