"""The demo: a staged conversation through the real server, beside what was really said."""

import os
import sys
import webbrowser
from collections import deque
from contextlib import suppress

import numpy as np

from tracker.audio import scene
from tracker.bench.harness import Client, serving
from tracker.cli.display import TURN_HEADING, console, watching
from tracker.messages import Turn

STREAM_NAME = "A car journey"
ROUNDS = 10  # in one stream, so that there is time to name the stranger


def _recognised(line: scene.Line, turns: list[Turn]) -> bool:
    overlaps = [
        min(turn.end, line.end) - max(turn.start, line.start)
        for turn in turns
        if turn.speaker == line.name
    ]
    return sum(overlap for overlap in overlaps if overlap > 0) > (line.end - line.start) / 2


def _open(page: str) -> bool:
    """With no desktop, a text browser would take over the terminal."""
    desktop = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return (desktop or sys.platform != "linux") and webbrowser.open(page)


def _converse(client: Client, live: bool) -> None:
    samples, lines = scene.conversation()
    order = ", ".join(line.name or "a stranger" for line in lines)
    console.print(f"They will talk in this order: {order}.\n", TURN_HEADING, sep="\n")
    turns = []
    with watching() as watch:
        for event in client.stream(samples, live, watch.meter, STREAM_NAME):
            watch.show(event)
            if isinstance(event, Turn):
                turns.append(event)
    right = sum(_recognised(line, turns) for line in lines)
    console.print(f"\n{right} of {len(lines)} lines went to the right voice.")


def run_demo(options: list[str], fast: bool, browser: bool) -> None:
    with serving(*options, guarded=False) as client, suppress(KeyboardInterrupt):
        console.print(f"The {client.engine()} engine, on synthetic voices in a noisy car.")
        for name, clip in scene.enrolments().items():
            speaker = client.enroll(name, clip)
            console.print(f"Enrolled {name} from {speaker.speech_seconds:.1f} s of speech.")
        console.print(f"The dashboard is at {client.page}")
        opened = browser and _open(client.page)
        _converse(client, live=not fast)
        if opened:
            console.print("It goes round again in the dashboard until Ctrl-C. Nothing is kept.")
            rounds = np.tile(scene.conversation()[0], ROUNDS)
            while True:
                deque(client.stream(rounds, True, name=STREAM_NAME), maxlen=0)
    console.print("Now try your own voice: run `tracker serve`, and open its address.")
